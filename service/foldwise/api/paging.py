"""Pages by key, not by offset, so that the last page costs what the first does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import orjson
from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import URL

from foldwise.api.answers import Json
from foldwise.results.keys import START, Key, Keyed
from foldwise.results.tables import TABLES, Reading
from foldwise.spec.base import NO_NUL
from foldwise.store import experiments
from foldwise.store.database import AnyRow, Database
from foldwise.store.status import ACTIVE

Id = Annotated[str, Path(pattern=NO_NUL)]

_BEGAN_WHILE_RUNNING = "r"
_FULL_PAGE_BYTES = 8 * 2**20
# One row can take megabytes: the description of a wide table, or a long spec.
_ROWS_IN_QUERY = 25


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=1000, ge=1, le=10_000, description="A page also ends once it holds 8 MiB.")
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
    """The first items, up to the limit or a full page, with the link to the rest."""
    # Folds finish in any order, so paging that began during the run may have passed a gap.
    complete = complete and not (paging.cursor or "").startswith(_BEGAN_WHILE_RUNNING)
    written, following = bytearray(), None
    for count, (key, item) in enumerate(keyed):
        if count == paging.limit or len(written) >= _FULL_PAGE_BYTES:
            cursor = ("" if complete else _BEGAN_WHILE_RUNNING) + ".".join(map(str, key))
            following = str(url.include_query_params(cursor=cursor))
            break
        written += b"," + orjson.dumps(item, option=orjson.OPT_UTC_Z)
    items = orjson.Fragment(b"[" + written[1:] + b"]")
    return Json({"items": items, "next": following, "complete": complete})


def fetch_newest(fetch: Callable[[int | None, int], Sequence[AnyRow]], paging: Paging) -> Iterator[AnyRow]:
    """The rows of a list, a few at a time. `fetch` takes a number and a count, and gives the rows below it."""
    before, count = paging.before, min(paging.limit + 1, _ROWS_IN_QUERY)
    while rows := fetch(before, count):
        yield from rows
        before = rows[-1].number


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
