"""Bounds the requests that wait for something, since each holds a socket and memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from foldwise.refusal import Refusal


class RequestLimiter:
    def __init__(self, most: int, waiting_for: str) -> None:
        self._most = most
        self._waiting_for = waiting_for
        self.waiting = 0

    @contextmanager
    def admit(self) -> Iterator[None]:
        if self.waiting >= self._most:
            raise Refusal(
                f"{self._most:,} requests are waiting for {self._waiting_for}, which is the limit "
                "(max_waiting_requests). Try again shortly.",
                429,
            )
        self.waiting += 1
        try:
            yield
        finally:
            self.waiting -= 1
