"""Routes for plans and experiments."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from foldwise import logs
from foldwise.api.answers import Experiment, Json, Page
from foldwise.api.bodies import limited_stream
from foldwise.api.paging import Id, Paging, fetch_newest, page
from foldwise.api.problems import documented
from foldwise.api.services import AppServices, Services
from foldwise.api.waiting import WaitSeconds
from foldwise.operations import Operations
from foldwise.planning.result import Plan
from foldwise.results.descriptions import describe_experiment
from foldwise.results.tables import TABLES
from foldwise.spec.base import Text
from foldwise.store import deletion, experiments
from foldwise.store.database import AnyRow
from foldwise.store.status import ACTIVE, Status

router = APIRouter(prefix="/v1", tags=["experiments"])

_FILES = ("report.html", "reproduce.py", "leaderboard.md", "leaderboard.tex")
# The pool parses specs, off the event loop, so FastAPI is only told of the body.
SPEC_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Spec"}}},
    }
}
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Sent again with the same spec, it gives the experiment that it made the first time.",
    ),
]


class ExperimentQuery(Paging):
    status: Status | None = None
    dataset: Text | None = Field(default=None, description="A dataset's id, or its name in the spec.")
    tag: list[Text] = Field(
        default=[], max_length=10, description="As `team:growth`. All that are given must match."
    )
    search: Text = Field(
        default="",
        max_length=200,
        description="Words, in any letter case. Each must be the id, or be in the name, a dataset's name, "
        "a target or a tag.",
    )

    def find(self, connection: Connection) -> Iterator[AnyRow]:
        """Yield the experiments that match, from the first one of the page."""
        filters = (self.status, self.dataset, self.tag, self.search)
        return fetch_newest(
            lambda before, count: experiments.newest_first(connection, before, count, *filters), self
        )


@router.post("/plans", response_model=Plan, responses=documented(409, 413), openapi_extra=SPEC_BODY)
async def plan_experiment(request: Request, services: AppServices) -> Response:
    """A dry run: makes the real folds, fits nothing, and refuses whatever submitting would."""
    plan = await services.pool.run(Operations.plan, await read_spec_body(request, services))
    return Response(plan, media_type=Json.media_type)


@router.post(
    "/experiments",
    status_code=202,
    response_model=Experiment,
    responses=documented(404, 409, 413),
    openapi_extra=SPEC_BODY,
)
async def submit_experiment(
    request: Request, services: AppServices, seconds: WaitSeconds, idempotency_key: IdempotencyKey = None
) -> Response:
    # The limit is checked first, so that a request that is refused has queued nothing.
    with _admit_waiter(services, seconds):
        body = await read_spec_body(request, services)
        experiment_id = await services.pool.run(Operations.submit, body, idempotency_key)
        logs.experiment_id.set(experiment_id)
        services.wake_workers()
        answer = _answer(request, await _wait_and_find(request, services, experiment_id, seconds))
    return Json(answer, 202, {"Location": f"/v1/experiments/{experiment_id}"})


@router.get("/experiments", response_model=Page[Experiment])
def list_experiments(
    request: Request, query: Annotated[ExperimentQuery, Query()], services: AppServices
) -> Response:
    """Newest first."""
    with services.database.read() as connection:
        return page(
            request.url, query, (((row.number,), _answer(request, row)) for row in query.find(connection))
        )


@router.get("/experiments/{id}", response_model=Experiment, responses=documented(404))
async def get_experiment(request: Request, id: Id, services: AppServices, seconds: WaitSeconds) -> Response:
    with _admit_waiter(services, seconds):
        return Json(_answer(request, await _wait_and_find(request, services, id, seconds)))


@router.post("/experiments/{id}/cancel", response_model=Experiment, responses=documented(404))
def cancel_experiment(request: Request, id: Id, services: AppServices) -> Response:
    """Finished folds are kept. An experiment that has ended stays as it is."""
    return Json(_answer(request, _change(services, experiments.cancel, id)))


@router.post("/experiments/{id}/resume", response_model=Experiment, responses=documented(404))
def resume_experiment(request: Request, id: Id, services: AppServices) -> Response:
    """Runs only what is missing: the folds of models that were cancelled or failed."""
    resume = partial(experiments.resume, most_queued=services.settings.max_queued_experiments)
    experiment = _change(services, resume, id)
    services.wake_workers()
    return Json(_answer(request, experiment))


@router.delete("/experiments/{id}", status_code=204, responses=documented(404))
def delete_experiment(id: Id, services: AppServices) -> None:
    """Stops it if it runs, and deletes the results that no other experiment uses."""
    deletion.delete_experiment(services.database, id)


async def read_spec_body(request: Request, services: Services) -> bytes:
    stream = limited_stream(request, services.settings.max_spec_bytes, "max_spec_bytes")
    return b"".join([piece async for piece in stream])


def _admit_waiter(services: Services, seconds: int) -> AbstractContextManager[None]:
    return services.waiters.limiter.admit() if seconds else nullcontext()


async def _wait_and_find(request: Request, services: Services, experiment_id: str, seconds: int) -> AnyRow:
    experiment = await run_in_threadpool(_find, services, experiment_id)
    if not seconds or experiment.status not in ACTIVE:
        return experiment
    await services.waiters.wait(experiment_id, seconds, partial(_wait_for_disconnect, request))
    return await run_in_threadpool(_find, services, experiment_id)


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _find(services: Services, experiment_id: str) -> AnyRow:
    with services.database.read() as connection:
        return experiments.get(connection, experiment_id)


def _change(services: Services, change: Callable[[Connection, str], None], experiment_id: str) -> AnyRow:
    with services.database.write() as connection:
        change(connection, experiment_id)
        return experiments.get(connection, experiment_id)


def _answer(request: Request, experiment: AnyRow) -> dict[str, Any]:
    url = f"{request.base_url}v1/experiments/{experiment.id}"
    return describe_experiment(experiment) | {
        "links": {"self": url} | {name: f"{url}/{name}" for name in (*TABLES, *_FILES)},
    }
