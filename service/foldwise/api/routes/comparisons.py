"""The route that compares two experiments."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.datastructures import URL

from foldwise.api.answers import Page
from foldwise.api.paging import Paging, page
from foldwise.api.problems import documented
from foldwise.api.services import AppServices
from foldwise.operations import Operations
from foldwise.results.held_out_rows import open_finished
from foldwise.results.items import ComparisonRow
from foldwise.results.tables import Filters
from foldwise.spec.base import Text

router = APIRouter(prefix="/v1", tags=["results"])


class ComparisonQuery(Paging, Filters):
    experiment: Text = Field(description="The id of the experiment of `model`, `dataset` and `split`.")
    other_experiment: Text = Field(description="The id of the experiment of `other`.")
    other: Text | None = None


@router.get("/comparisons", response_model=Page[ComparisonRow], responses=documented(404, 409))
async def compare_experiments(
    request: Request, query: Annotated[ComparisonQuery, Query()], services: AppServices
) -> Response:
    """Each model of one experiment against each of another, on the first one's `metric`. Nothing is fitted.

    Both must have succeeded, on the same held-out rows, folds, targets and weights.
    """
    return await services.pool.run(_read_page, query, URL(str(request.url)))


def _read_page(operations: Operations, query: ComparisonQuery, url: URL) -> Response:
    # This runs in the pool. The imports stand here so that the API's own process loads no Arrow or scikit-learn.
    from foldwise.analysis import between_experiments
    from foldwise.store.sources import load_rows

    database = operations.database
    filters = query.model_dump(include={*Filters.model_fields, "other"}, exclude_none=True)
    with (
        database.read() as connection,
        open_finished(connection, query.experiment) as experiment,
        open_finished(connection, query.other_experiment) as other,
    ):
        items = between_experiments.compare_experiments(
            experiment, other, filters, query.since, lambda entry: load_rows(database, entry.job.data)
        )
        return page(url, query, items)
