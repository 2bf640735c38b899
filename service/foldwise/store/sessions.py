"""Browsers that have signed in. A cookie holds a token, never the key, and only the token's digest is stored."""

import secrets
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, insert, select

from foldwise.store.keys import digest
from foldwise.store.tables import sessions

LIFETIME = timedelta(hours=12)


def begin(connection: Connection, key_sha256: str) -> str:
    """Start a session and give its token."""
    token, now = secrets.token_urlsafe(32), datetime.now(UTC)
    connection.execute(delete(sessions).where(sessions.c.expires_at < now))
    connection.execute(
        insert(sessions).values(sha256=digest(token), key=key_sha256, expires_at=now + LIFETIME)
    )
    return token


def find_key(connection: Connection, token: str) -> str | None:
    """The digest of the key that a session signed in with, or None if it is unknown or has expired."""
    is_valid = (sessions.c.sha256 == digest(token), sessions.c.expires_at > datetime.now(UTC))
    return connection.scalar(select(sessions.c.key).where(*is_valid))


def end(connection: Connection, token: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.sha256 == digest(token)))
