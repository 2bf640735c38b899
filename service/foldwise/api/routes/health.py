"""Whether the service is alive, and whether it can do work."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from foldwise.api.problems import documented
from foldwise.api.services import AppServices, Services
from foldwise.queue.broker import is_reachable
from foldwise.refusal import Refusal
from foldwise.store import schema, workers
from foldwise.store.database import UNAVAILABLE

router = APIRouter(tags=["service"])


class Alive(BaseModel):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    workers: int = Field(description="Worker processes with a heartbeat.", examples=[2])


@router.get("/healthz")
async def check_alive() -> Alive:
    return Alive()


@router.get("/readyz", responses=documented(503))
async def check_ready(services: AppServices) -> Ready:
    """The database, its schema, the broker and a worker are there. If not, `detail` names what is down."""
    try:
        # It gives up on a database that does not answer, where a plain query would hang.
        await services.key_cache.refresh()
        slots, down = await run_in_threadpool(_check_database, services)
    except (*UNAVAILABLE, TimeoutError):
        slots, down = 0, ["The database cannot be reached."]
    if not await run_in_threadpool(is_reachable, services.celery):
        down.append("The broker cannot be reached.")
    if down:
        raise Refusal(" ".join(down), 503)
    return Ready(workers=slots)


def _check_database(services: Services) -> tuple[int, list[str]]:
    with services.database.read() as connection:
        if (revision := schema.read_revision(connection)) != schema.REVISION:
            return 0, [
                f"The schema is at {revision or 'nothing'}, not {schema.REVISION}. Run `foldwise migrate`."
            ]
        slots = workers.live_slots(connection, services.settings.lease_seconds)
    return slots, [] if slots else ["No worker is running."]
