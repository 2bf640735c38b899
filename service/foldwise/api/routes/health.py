"""Whether the service is alive, and whether it can do work."""

import shutil
import tempfile
from dataclasses import dataclass, field
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from foldwise.api.problems import documented
from foldwise.api.services import AppServices, Services
from foldwise.queue.broker import is_reachable
from foldwise.refusal import Refusal
from foldwise.store import mismatches, schema, workers
from foldwise.store.database import UNAVAILABLE
from foldwise.versions import describe_mismatch

router = APIRouter(tags=["service"])

_FULL_BYTES = 2**20
_NEARLY_FULL_BYTES = 256 * 2**20


class Alive(BaseModel):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    workers: int = Field(
        description="Worker processes with a heartbeat and the API's versions.", examples=[2]
    )
    warnings: list[str] | None = Field(
        default=None,
        description="What needs attention, though work goes on. Left out if nothing does.",
        examples=[["Worker lab-3f09a1c2 has scikit-learn 1.9.0 instead of 1.9.1."]],
    )


@router.get("/healthz")
async def check_alive() -> Alive:
    return Alive()


@dataclass
class _Checkup:
    slots: int = 0
    down: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@router.get("/readyz", responses=documented(503), response_model_exclude_none=True)
async def check_ready(services: AppServices) -> Ready:
    """The database, its schema, the broker, room on the disk and a worker are there. If not, `detail` says why."""
    checkup = _Checkup()
    await run_in_threadpool(_check_disks, services, checkup)
    try:
        # It gives up on a database that does not answer, where a plain query would hang.
        await services.key_cache.refresh()
        # On a full disk, workers cannot write their heartbeats.
        if not checkup.down:
            await run_in_threadpool(_check_database, services, checkup)
    except (*UNAVAILABLE, TimeoutError):
        checkup.down.append("The database cannot be reached.")
    if not await run_in_threadpool(is_reachable, services.celery):
        checkup.down.append("The broker cannot be reached.")
    if checkup.down:
        raise Refusal(" ".join(checkup.down + checkup.warnings), 503)
    return Ready(workers=checkup.slots, warnings=checkup.warnings or None)


def _check_disks(services: Services, checkup: _Checkup) -> None:
    if services.database.is_sqlite:
        remedy = "Delete experiments or datasets, or free space on it."
        if (room := services.database.disk.measure_room()) < _FULL_BYTES:
            checkup.down.append(f"The disk of the data folder is full. {remedy}")
        elif room < _NEARLY_FULL_BYTES:
            checkup.warnings.append(
                f"The disk of the data folder has room for only {room >> 20} MiB. {remedy}"
            )
    if _measure_temporary_room() < _FULL_BYTES:
        checkup.down.append("The disk of the temporary folder is full. Free space on it, or set TMPDIR.")


def _measure_temporary_room() -> int:
    try:
        return shutil.disk_usage(tempfile.gettempdir()).free
    except FileNotFoundError:
        # Python found no folder that it could write to.
        return 0


def _check_database(services: Services, checkup: _Checkup) -> None:
    with services.database.read() as connection:
        if (revision := schema.read_revision(connection)) != schema.REVISION:
            checkup.down.append(
                f"The schema is at {revision or 'nothing'}, not {schema.REVISION}. Run `foldwise migrate`."
            )
            return
        live = workers.list_live(connection, services.settings.lease_seconds)
        differences = mismatches.find_differences(connection)
    for worker in live:
        from_api = describe_mismatch(services.versions, worker.versions or {})
        checkup.slots += 0 if from_api else worker.slots
        if difference := from_api or differences.get(worker.id):
            checkup.warnings.append(f"Worker {worker.id} has {difference}.")
    if not checkup.slots:
        checkup.down.append("No worker has the API's versions." if live else "No worker is running.")
