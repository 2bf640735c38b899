"""Pages by key, not by offset, so that the last page costs what the first does."""

from collections.abc import Mapping
from itertools import islice
from typing import Annotated, Any

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import URL

from foldwise.api.answers import Json
from foldwise.results.keys import START, Key, Keyed
from foldwise.results.tables import TABLES, Reading
from foldwise.spec.base import NO_NUL
from foldwise.store import experiments
from foldwise.store.database import Database
from foldwise.store.status import ACTIVE

Id = Annotated[str, Path(pattern=NO_NUL)]

_BEGAN_WHILE_RUNNING = "r"


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=1000, ge=1, le=10_000)
    cursor: str | None = Field(
        default=None, pattern=r"^r?[0-9]{1,9}(\.[0-9]{1,9}){0,3}$", description="From the `next` of a page."
    )

    @property
    def since(self) -> Key:
        """The key of the page's first item."""
        given = [int(part) for part in (self.cursor or "0").removeprefix(_BEGAN_WHILE_RUNNING).split(".")]
        return (*given, *START[len(given) :])

    @property
    def before(self) -> int | None:
        """In a list that runs from the newest, the number that this page's items are below."""
        return self.since[0] + 1 if self.cursor else None


def page(url: URL, paging: Paging, keyed: Keyed, complete: bool = True) -> Json:
    taken = list(islice(keyed, paging.limit + 1))
    # Folds finish in any order, so paging that began during the run may have passed a gap.
    complete = complete and not (paging.cursor or "").startswith(_BEGAN_WHILE_RUNNING)
    following = None
    if len(taken) > paging.limit:
        cursor = ("" if complete else _BEGAN_WHILE_RUNNING) + ".".join(map(str, taken.pop()[0]))
        following = str(url.include_query_params(cursor=cursor))
    return Json({"items": [item for _, item in taken], "next": following, "complete": complete})


def read_result_page(
    database: Database, experiment_id: str, name: str, selection: Mapping[str, Any], url: URL, base_url: str
) -> Json:
    """One page of a result table. `selection` has the fields of Paging and of the table's filters."""
    paging = Paging.model_validate(selection, extra="ignore")
    filters = {key: value for key, value in selection.items() if key not in Paging.model_fields}
    # The status is read first, so `complete` is never true of rows that were still to come.
    with database.read() as connection, experiments.being_read(connection, experiment_id) as experiment:
        items = TABLES[name].read(Reading(connection, experiment, filters, paging.since, base_url))
        return page(url, paging, items, complete=experiment.status not in ACTIVE)
