"""/metrics. All but the request figures come from the database, so every API reports the same."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from sqlalchemy import Connection

from foldwise.api.problems import documented
from foldwise.api.services import AppServices, Services
from foldwise.store import activity, workers

router = APIRouter(tags=["service"])

_TOTALS = {
    "units": "Units that workers have handed in.",
    "fits": "Fits that workers have done.",
    "retries": "Units queued again because their process or worker died.",
}


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(503))
def get_metrics(services: AppServices) -> Response:
    """In Prometheus's text format."""
    with services.database.read() as connection:
        metrics = [*_work_metrics(connection, services), *_request_metrics(services)]
    collector: Any = SimpleNamespace(collect=lambda: metrics)
    return Response(generate_latest(collector), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _work_metrics(connection: Connection, services: Services) -> Iterator[Metric]:
    active, since = activity.experiments_by_status(connection), activity.queued_since(connection)
    age = (datetime.now(UTC) - since).total_seconds() if since else 0
    slots = sum(worker.slots for worker in workers.list_live(connection, services.settings.lease_seconds))
    yield Gauge("foldwise_queue_depth", "Experiments that wait for a worker.", active["queued"])
    yield Gauge("foldwise_queue_age_seconds", "How long the oldest has waited to start.", age)
    yield Gauge(
        "foldwise_experiments_running", "Experiments that have started and not ended.", active["running"]
    )
    yield Gauge("foldwise_workers", "Worker processes with a heartbeat.", slots)
    yield _by_state("foldwise_open_units", "Units of work to do.", activity.units_by_state(connection))
    for name, total in activity.get_totals(connection).items():
        yield Counter(f"foldwise_{name}", _TOTALS[name], total)


def _request_metrics(services: Services) -> Iterator[Metric]:
    yield Gauge(
        "foldwise_waiting_requests", "Requests held for Prefer: wait.", services.waiters.limiter.waiting
    )
    yield from services.request_seconds.collect()


def _by_state(name: str, description: str, counts: Mapping[str, int]) -> Metric:
    gauge = Gauge(name, description, labels=["state"])
    for state, count in counts.items():
        gauge.add_metric([state], count)
    return gauge
