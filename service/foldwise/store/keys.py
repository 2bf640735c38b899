"""API keys. Only their digests are stored; a key is 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, insert, select, update

from foldwise.refusal import Refusal, quote
from foldwise.store.database import AnyRow
from foldwise.store.tables import keys

# How long an API may go on with what it last read.
CACHE_SECONDS = 0.25

_ALL = select(keys).order_by(keys.c.number)
_IN_FORCE = keys.c.revoked_at.is_(None)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create(connection: Connection, name: str, read_only: bool) -> str:
    """Make a key and give it. Only its digest is stored."""
    if not (name.strip() and name.isprintable() and len(name) <= 100):
        raise Refusal(f"{quote(name)} cannot name a key. Use 1 to 100 printable characters.")
    if connection.execute(select(keys).where(keys.c.name == name, _IN_FORCE)).first():
        raise Refusal(f"A key named {quote(name)} is in force. Revoke it, or choose another name.")
    key = f"fw_{secrets.token_urlsafe(32)}"
    connection.execute(
        insert(keys).values(name=name, sha256=digest(key), read_only=read_only, created_at=datetime.now(UTC))
    )
    return key


def revoke(connection: Connection, name: str) -> None:
    revoking = update(keys).where(keys.c.name == name, _IN_FORCE).values(revoked_at=datetime.now(UTC))
    if not connection.execute(revoking).rowcount:
        raise Refusal(f"No key named {quote(name)} is in force. `foldwise keys list` shows those that are.")


def list_all(connection: Connection) -> Sequence[AnyRow]:
    """Every key that was ever made, revoked ones included."""
    return connection.execute(_ALL).all()
