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

from foldwise.ingest.oversize import check_size_while_reading
from foldwise.ingest.upload import BLOCK_BYTES, Upload, read_blocks, refuse_if_damaged
from foldwise.refusal import Refusal, listing, quote, suggest

_Opener = Callable[[Upload], AbstractContextManager[IO[bytes] | BufferedIOBase]]

_MOST_LAYERS = 3
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SYSTEM_FILES = re.compile(r"/$|(^|/)(__MACOSX/|\.[^/.]|Thumbs\.db$)")
_DOCUMENT = re.compile(r"(^|/)(readme|licen[cs]e|index$)|[.-]names(\.txt)?$|\.(md|pdf|docx?|html?)$", re.I)


def unpack(upload: Upload) -> Upload:
    upload.check_bytes(upload.path.stat().st_size)
    for _ in check_size_while_reading(read_blocks(upload.path), upload):
        pass
    for layer in range(_MOST_LAYERS + 1):
        packing = _find_packing(upload)
        if packing is None:
            return upload
        kind, opener = packing
        inner = replace(upload, path=upload.scratch / f"unpacked-{layer}")
        with inner.path.open("wb") as out:
            out.writelines(check_size_while_reading(_unpack_blocks(upload, kind, opener), upload))
        upload = inner
    raise Refusal(f"The file is packed more than {_MOST_LAYERS} times over. Upload the table itself.", 415)


def _unpack_blocks(upload: Upload, kind: str, opener: _Opener) -> Iterator[bytes]:
    with refuse_if_damaged(f"{kind} file"), opener(upload) as stream:
        size = 0
        while block := stream.read(BLOCK_BYTES):
            upload.check_bytes(size := size + len(block))
            upload.check_expansion(size, "The unpacked file", "Upload it unpacked")
            yield block


def _find_packing(upload: Upload) -> tuple[str, _Opener] | None:
    if upload.head.startswith(b"\x1f\x8b"):
        # Nearly three times as fast as the standard library's.
        from isal import igzip

        return "gzip", lambda packed: igzip.open(packed.path)
    if re.match(rb"BZh\d1AY&SY", upload.head):
        return "bzip2", lambda packed: bz2.open(packed.path)
    if upload.head.startswith(b"\xfd7zXZ\0"):
        return "xz", lambda packed: lzma.open(packed.path)
    if upload.head.startswith((b"PK\3\4", b"PK\5\6")) and not _is_workbook(upload):
        return "zip", _open_member
    return None


def _is_workbook(upload: Upload) -> bool:
    with refuse_if_damaged("zip file or workbook"), zipfile.ZipFile(upload.path) as archive:
        parts = archive.infolist()
    if _WORKBOOK_PARTS.isdisjoint(part.filename for part in parts):
        return False
    upload.check_bytes(size := sum(part.file_size for part in parts), "The workbook")
    upload.check_expansion(size, "The unpacked workbook")
    return True


@contextmanager
def _open_member(upload: Upload) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(upload.path) as archive:
        names = [name for name in archive.namelist() if not _SYSTEM_FILES.search(name)]
        member = archive.getinfo(_choose_member(names, upload.options.member))
        upload.check_bytes(member.file_size)
        if member.flag_bits & 1:
            raise Refusal("The zip file has a password. Upload the table without one.")
        if len(names) > 1:
            upload.notes.add(f"Read {quote(member.filename)} from the zip file. Choose another with member=.")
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
