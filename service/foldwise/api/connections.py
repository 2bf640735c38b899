"""Drops a connection whose client has stalled, which uvicorn would hold for ever.

A body that stops coming is left to `bodies.py`, which can still answer.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


def make_protocol(timeout_seconds: float) -> type[asyncio.Protocol]:
    """uvicorn's protocol, which also looks once in each timeout whether its client has done anything."""

    class Protocol(HttpToolsProtocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._look_later()

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            self._has_sent = True
            super().data_received(data)

        def resume_writing(self) -> None:
            self._unsent_bytes = 0
            super().resume_writing()

        def _look_later(self) -> None:
            self._has_sent, self._unsent_bytes = False, self.transport.get_write_buffer_size()
            self._timer = self.loop.call_later(timeout_seconds, self._look)

        def _look(self) -> None:
            reads_nothing = 0 < self._unsent_bytes <= self.transport.get_write_buffer_size()
            is_between_requests = self.cycle is None or self.cycle.response_complete
            # uvicorn times only the silence that directly follows an answer.
            owes_request = is_between_requests and self.timeout_keep_alive_task is None
            if reads_nothing or (owes_request and not self._has_sent):
                # Closing would wait for the client to read what is left.
                self.transport.abort()
            else:
                self._look_later()

    return Protocol
