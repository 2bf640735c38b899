"""One route for each result table."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from foldwise.api.answers import Page
from foldwise.api.paging import Id, Paging, Text, page
from foldwise.api.problems import documented
from foldwise.api.services import Use
from foldwise.api.tables import TABLES, Reading, ResultTable
from foldwise.store import experiments
from foldwise.store.status import ACTIVE

router = APIRouter(prefix="/v1/experiments/{id}", tags=["results"], responses=documented(404))


class Selection(Paging):
    dataset: Text | None = None
    split: Text | None = None
    model: Text | None = None


def _add_route(name: str, table: ResultTable) -> None:
    def read(request: Request, id: Id, selection: Annotated[Selection, Query()], services: Use) -> Response:
        filters = selection.model_dump(include={"dataset", "split", "model"}, exclude_none=True)
        with services.database.read() as connection:
            # The status is read first, so `complete` is never true of rows that were still to come.
            experiment = experiments.get(connection, id)
            items = table.read(Reading(connection, experiment, filters, selection.since))
            return page(request, selection, items, complete=experiment.status not in ACTIVE)

    model = Page[table.item]  # type: ignore[name-defined]
    router.get(f"/{name}", name=f"list_{name}", response_model=model, description=table.description)(read)


for entry in TABLES.items():
    _add_route(*entry)
