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
    filters = query.model_dump(include={*Filters.model_fields, "other"}, exclude_none=True)
    with operations.compare(query.experiment, query.other_experiment, filters, query.since) as items:
        return page(url, query, items)
