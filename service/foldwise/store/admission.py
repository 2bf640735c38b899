"""Whether a submission is new, and whether there is room for it."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select

from foldwise.refusal import Refusal, quote
from foldwise.store.status import ACTIVE
from foldwise.store.tables import experiments

_ACTIVE = select(func.count()).where(experiments.c.status.in_(ACTIVE))
_WITH_KEY = select(*experiments.c["id", "request_sha256"]).where(
    experiments.c.idempotency_key == bindparam("key")
)


@dataclass(frozen=True)
class Idempotency:
    idempotency_key: str
    request_sha256: str


def admit(connection: Connection, idempotency: Idempotency | None, most_queued: int) -> str | None:
    """The id of the experiment that this request made before, or None if it is new and there is room."""
    earlier = idempotency and connection.execute(_WITH_KEY, {"key": idempotency.idempotency_key}).first()
    if not (idempotency and earlier):
        require_room(connection, most_queued)
        return None
    # An upgrade clears the digests, since a spec has other fields after it.
    if earlier.request_sha256 not in (None, idempotency.request_sha256):
        raise Refusal.at(
            "/header/Idempotency-Key",
            f"The Idempotency-Key {quote(idempotency.idempotency_key)} came with another spec before, that of "
            f"experiment {earlier.id}. Send that spec again, or use a new key.",
        )
    return earlier.id


def require_room(connection: Connection, most_queued: int) -> None:
    if connection.execute(_ACTIVE).scalar_one() >= most_queued:
        raise Refusal(
            f"{most_queued:,} experiments are queued or running, which is the limit (max_queued_experiments). "
            "Try again when one has ended, or cancel one.",
            429,
        )
