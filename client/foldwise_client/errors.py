"""What the client raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from foldwise_client.result import Result


class Fault(NamedTuple):
    """One thing wrong with a request, and a JSON pointer to where it is in the spec."""

    pointer: str
    detail: str

    def __str__(self) -> str:
        return f"{self.pointer}: {self.detail}" if self.pointer else self.detail


class FoldwiseError(Exception):
    """The base of the client's errors."""


class Refused(FoldwiseError):
    """The request cannot be served as it stands. `status` is HTTP's, and a bad spec or file has `faults`."""

    def __init__(self, detail: str, status: int = 422, faults: Sequence[Fault] = ()) -> None:
        # Passing every argument on lets the error cross a process boundary.
        super().__init__(detail, status, faults)
        self.detail = detail
        self.status = status
        self.faults = list(faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults)) or self.detail

    @classmethod
    def at(cls, pointer: str, detail: str) -> Refused:
        return cls(detail, faults=[Fault(pointer, detail)])


class Unavailable(FoldwiseError):
    """The service is down or busy, and a later try may work. `status` is None if nothing answered."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status


class NotFoldwise(FoldwiseError):
    """Something answers at the URL, but not as Foldwise does."""


class Failed(FoldwiseError):
    """The experiment failed, or someone cancelled it. `result` has what it made until then."""

    def __init__(self, detail: str, result: Result | None = None) -> None:
        super().__init__(detail)
        self.result = result
