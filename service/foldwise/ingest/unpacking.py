"""Taking a table out of a compressed file or an archive."""

import bz2
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from io import BufferedIOBase
from typing import IO

from foldwise.ingest.oversize import watch_size
from foldwise.ingest.source import BLOCK_BYTES, Source, blocks, refusing_damage
from foldwise.refusal import Refusal, listing, quote, suggest

_Opener = Callable[[Source], AbstractContextManager[IO[bytes] | BufferedIOBase]]

_MOST_LAYERS = 3
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CLUTTER = re.compile(r"/$|(^|/)(__MACOSX/|\.[^/.]|Thumbs\.db$)")
_DOCUMENT = re.compile(r"(^|/)(readme|licen[cs]e|index$)|[.-]names(\.txt)?$|\.(md|pdf|docx?|html?)$", re.I)


def unpack(source: Source) -> Source:
    source.check_bytes(source.path.stat().st_size)
    for _ in watch_size(blocks(source.path), source):
        pass
    for layer in range(_MOST_LAYERS + 1):
        packing = _find_packing(source)
        if packing is None:
            return source
        kind, opener = packing
        inner = replace(source, path=source.scratch / f"unpacked-{layer}")
        with inner.path.open("wb") as out:
            out.writelines(watch_size(_blocks(source, kind, opener), source))
        source = inner
    raise Refusal(f"The file is packed more than {_MOST_LAYERS} times over. Upload the table itself.", 415)


def _blocks(source: Source, kind: str, opener: _Opener) -> Iterator[bytes]:
    with refusing_damage(f"{kind} file"), opener(source) as stream:
        size = 0
        while block := stream.read(BLOCK_BYTES):
            source.check_bytes(size := size + len(block))
            yield block


def _find_packing(source: Source) -> tuple[str, _Opener] | None:
    if source.head.startswith(b"\x1f\x8b"):
        # Nearly three times as fast as the standard library's.
        from isal import igzip

        return "gzip", lambda packed: igzip.open(packed.path)
    if re.match(rb"BZh\d1AY&SY", source.head):
        return "bzip2", lambda packed: bz2.open(packed.path)
    if source.head.startswith(b"\xfd7zXZ\0"):
        return "xz", lambda packed: lzma.open(packed.path)
    if source.head.startswith((b"PK\3\4", b"PK\5\6")) and not _is_workbook(source):
        return "zip", _open_member
    return None


def _is_workbook(source: Source) -> bool:
    with refusing_damage("zip file or workbook"), zipfile.ZipFile(source.path) as archive:
        parts = archive.infolist()
    if _WORKBOOK_PARTS.isdisjoint(part.filename for part in parts):
        return False
    source.check_bytes(sum(part.file_size for part in parts), "The workbook")
    return True


@contextmanager
def _open_member(source: Source) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(source.path) as archive:
        names = [name for name in archive.namelist() if not _CLUTTER.search(name)]
        member = archive.getinfo(_choose_member(names, source.options.member))
        source.check_bytes(member.file_size)
        if member.flag_bits & 1:
            raise Refusal("The zip file has a password. Upload the table without one.")
        if len(names) > 1:
            source.notes.add(f"Read {quote(member.filename)} from the zip file. Choose another with member=.")
        with archive.open(member) as stream:
            yield stream


def _choose_member(names: list[str], asked: str | None) -> str:
    if not names:
        raise Refusal("The zip file is empty.")
    if asked is not None:
        if asked not in names:
            raise Refusal(f"The zip file has no member {quote(asked)}. {suggest(asked, names)}")
        return asked
    tables = [name for name in names if not _DOCUMENT.search(name)] or names
    if len(tables) > 1:
        raise Refusal(f"The zip file holds several files: {listing(tables)}. Choose one with member=.")
    return tables[0]
