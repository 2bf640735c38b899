"""Routes that sum experiments up for a screen: a list of them, and one leaderboard as it stands."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from foldwise.api.answers import Json, Page
from foldwise.api.paging import Id, page
from foldwise.api.problems import documented
from foldwise.api.routes.experiments import ExperimentQuery
from foldwise.api.services import AppServices
from foldwise.api.standings import Standings, describe_standings
from foldwise.results.overview import Overview, describe_overview
from foldwise.results.tables import open_experiment
from foldwise.spec.base import Text
from foldwise.store import experiments

router = APIRouter(prefix="/v1")


class OverviewQuery(ExperimentQuery):
    limit: int = Field(default=20, ge=1, le=100)


class BoardQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: Text | None = Field(default=None, description="Default: the first.")
    split: Text | None = Field(default=None, description="Default: the one that the conclusion quotes.")


@router.get("/overviews", response_model=Page[Overview], tags=["experiments"])
def list_overviews(
    request: Request, query: Annotated[OverviewQuery, Query()], services: AppServices
) -> Response:
    """The experiments, newest first, each with its target, leader and gravest finding in place of its spec."""
    with services.database.read() as connection:
        found = (open_experiment(connection, row) for row in query.find(connection))
        return page(request.url, query, (((each.row.number,), describe_overview(each)) for each in found))


@router.get(
    "/experiments/{id}/standings", response_model=Standings, responses=documented(404), tags=["results"]
)
def get_standings(id: Id, query: Annotated[BoardQuery, Query()], services: AppServices) -> Response:
    """One leaderboard on `metric`, which fills as folds end."""
    with services.database.read() as connection, experiments.being_read(connection, id) as experiment:
        return Json(describe_standings(open_experiment(connection, experiment), query.dataset, query.split))
