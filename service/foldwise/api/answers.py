"""The shapes of answers, as OpenAPI shows them.

Routes write plain JSON for speed; tests hold what they write against these models.
"""

from datetime import datetime
from typing import Any, Generic, TypeVar

import orjson
from fastapi import Response
from pydantic import Field

from foldwise.ingest.description import Description
from foldwise.results.items import Answer
from foldwise.results.overview import Progress
from foldwise.spec.experiment import Spec
from foldwise.store.status import Status

Item = TypeVar("Item")


class Json(Response):
    """A JSON answer written by orjson, which gives null for NaN and Infinity."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, option=orjson.OPT_UTC_Z)


class Page(Answer, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The URL of the next page; null on the last.")
    complete: bool = Field(
        description="False if the experiment was running when the first page was read: rows may be added, also "
        "before this page. Read again from the first page once it has ended."
    )


class Dataset(Description):
    id: str = Field(examples=["9f2c51d07a3be648"])
    name: str = Field(examples=["titanic.csv"])
    builtin: bool
    created_at: datetime


class RowPage(Page[dict[str, int | float | str | None]]):
    """Each item maps column names to values."""


class Experiment(Answer):
    id: str = Field(examples=["5b1e0c77d2a94f30"])
    name: str | None
    status: Status
    progress: Progress
    spec: Spec = Field(
        description="With every default filled in. Submitting it again gives the same numbers."
    )
    versions: dict[str, str] = Field(examples=[{"scikit-learn": "1.9.1"}])
    error: str | None = Field(description="Why it failed or, before it has ended, why no worker can run it.")
    conclusion: str | None = Field(
        description="What the results support, in a few sentences. Null until every model has ended."
    )
    passed: bool | None = Field(
        description="Whether every requirement is met, and `accept` has every critical finding. Null without "
        "`require`, and until the end."
    )
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    links: dict[str, str] = Field(description="Its own URL, and those of its results.")
