"""An uploaded file as it is being read, with the options, limits and notes of that reading."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

import chardet

from foldwise.ingest.description import ReadOptions
from foldwise.ingest.notes import Notes
from foldwise.ingest.too_large import TooLarge
from foldwise.refusal import Refusal
from foldwise.settings import Limits

BLOCK_BYTES = 2**20
LINE_ENDS_LOST = "`curl -d @file` takes out the line ends; `curl --data-binary @file` keeps them."
# Given every encoding to choose from, the detector takes a few accents for Baltic or Mac text.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = ("ascii", *_UNICODE, "cp1252", "gb18030")
_BYTES_IN_CELL = 8


@dataclass(frozen=True)
class Upload:
    path: Path
    scratch: Path
    options: ReadOptions
    limits: Limits
    notes: Notes
    sent_bytes: int  # Before any unpacking.
    report_bytes: Callable[[int], None] | None = None  # Is told each size that passes `check_bytes`.

    @cached_property
    def head(self) -> bytes:
        return next(read_blocks(self.path), b"")

    @cached_property
    def encoding(self) -> str | None:
        """Python's name for the encoding, or None if the file is not text."""
        name = self.options.encoding
        if not name:
            # All of it, since the first accent may stand in the last row.
            content = self.path.read_bytes()
            name = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)["encoding"]
        return name and codecs.lookup(name).name.replace("ascii", "utf-8")

    @property
    def is_utf8(self) -> bool:
        return self.encoding in ("utf-8", "utf-8-sig")

    @cached_property
    def opening(self) -> str:
        """The start of the text, or nothing if the file is not text."""
        return self.head.decode(self.encoding, "ignore").lstrip("\ufeff") if self.encoding else ""

    def lines(self) -> Iterator[str]:
        """The text, with every kind of line end as a line feed."""
        with self._open_text() as file:
            yield file.readline().lstrip("\ufeff")
            yield from file

    def read_text(self) -> str:
        with self._open_text() as file:
            return file.read().lstrip("\ufeff")

    @contextmanager
    def _open_text(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self.encoding) as file:
                yield file
        except UnicodeError as error:
            near = (
                error.object[max(0, error.start - 20) : error.end]
                if isinstance(error, UnicodeDecodeError)
                else b""
            )
            raise Refusal(
                f"The file is not {self.encoding} text at {near!r}. Name its encoding, as in encoding=cp1252."
            ) from error

    def check_bytes(self, size: int, what: str = "The file") -> None:
        if size > self.limits.max_upload_bytes:
            raise TooLarge(
                f"{what} takes more than {self.limits.max_upload_bytes:,} bytes unpacked. "
                "Upload a part of it, or raise FOLDWISE_MAX_UPLOAD_BYTES.",
                413,
            )
        if self.report_bytes:
            self.report_bytes(int(size))

    @property
    def most_expanded_bytes(self) -> int:
        return self.limits.max_expansion * max(self.sent_bytes, 2**20)

    def check_expansion(self, size: int, what: str, remedy: str = "Upload the table as plain CSV") -> None:
        """Refuses a file that stands for far more than was sent."""
        if size > self.most_expanded_bytes:
            raise Refusal(
                f"{what} takes more than {self.most_expanded_bytes:,} bytes, which is the limit for a file of "
                f"{self.sent_bytes:,} bytes. {remedy}, or raise FOLDWISE_MAX_EXPANSION.",
                413,
            )

    def check_text_bytes(self, size: int) -> None:
        what = "The table's text, written out in every row,"
        self.check_expansion(size, what, "Shorten or leave out the long texts that many rows repeat")
        self.check_bytes(size, what)

    def check_one_text(self, size: int, what: str) -> None:
        if size > self.limits.max_text_bytes:
            raise Refusal(
                f"{what} is longer than {self.limits.max_text_bytes:,} bytes. "
                "Shorten it, or raise FOLDWISE_MAX_TEXT_BYTES."
            )

    def check_shape(self, rows: int = 0, columns: int = 0, hint: str = "") -> None:
        for noun, count, most in (
            ("rows", rows, self.limits.max_rows),
            ("columns", columns, self.limits.max_columns),
        ):
            if count > most:
                raise TooLarge(
                    f"The table has more than {most:,} {noun}. "
                    f"Upload a part of it, or raise FOLDWISE_MAX_{noun.upper()}. {hint}".strip()
                )

    def check_dense_size(self, rows: int, columns: int) -> None:
        """Refuses a table that is too large in full. A small sparse or compressed file can hold one."""
        self.check_shape(rows, columns)
        what = f"A table of {rows:,} rows and {columns:,} columns, at {_BYTES_IN_CELL} bytes a cell,"
        self.check_bytes(rows * columns * _BYTES_IN_CELL, what)


def read_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            yield block


@contextmanager
def refuse_if_damaged(kind: str) -> Iterator[None]:
    """Turns any error of a library's reader into a refusal, since each fails in many ways of its own."""
    try:
        yield
    except (Refusal, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        cause = ascii(str(error)[:200])[1:-1].rstrip(".") or type(error).__name__
        raise Refusal(f"The {kind} is damaged or cut off: {cause}. Save or copy it again.") from error
