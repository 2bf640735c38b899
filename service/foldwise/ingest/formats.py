"""The formats, each recognised by its content. The first that matches reads the file."""

import re
from dataclasses import dataclass
from importlib import import_module

from foldwise.ingest.table import Table
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal


@dataclass(frozen=True)
class Format:
    name: str
    reader: str  # A module of `readers`. It is imported on first use, and its library with it.
    start: bytes | str  # A pattern for the start of the file: of its bytes, or of its text.

    def matches(self, upload: Upload) -> bool:
        if isinstance(self.start, bytes):
            return bool(re.match(self.start, upload.head))
        return bool(re.match(self.start, upload.opening))


# It has no signature. Five integers (type, rows, columns, is complex, length of the name) precede the first name.
_MATLAB_4 = (
    rb"(?s)([\x00-\x34]\x00{3}.{8}[\x00\x01]\x00{3}.\x00{3}|\x00\x00[\x03\x04].{9}\x00{3}[\x00\x01]\x00{3}.)"
    rb"[A-Za-z]\w*\x00"
)
# A group under *+ or ++ is atomic: before Python 3.11.5, a plain one keeps the text of its last, failed try.
FORMATS = (
    Format("Parquet", "parquet", rb"PAR1[\x00-\x08\x15-\x1f]"),
    Format("Excel", "excel", rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    Format("MATLAB", "matlab", rb"(?s)MATLAB.{118}(\x00\x01IM|\x01\x00MI)"),
    Format("MATLAB", "matlab", _MATLAB_4),
    Format("Stata", "stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    Format("SPSS", "spss", rb"(?s)\$FL[23]@\(#\)|.{456,470}SPSSPORT"),
    Format("SAS", "sas", rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB"),
    Format("ARFF", "arff", r"(?i)(?>\s|%[^\r\n]*+)*+@(relation|attribute)\s"),
    Format("JSON", "json_records", r'(?>\s|(//|#|```).*+)*+(\[\s*([{\[\]"]|[-\d.]+\s*,)|\{\s*["}])'),
    Format(
        "LIBSVM",
        "libsvm",
        r"(?>\s|#[^\r\n]*+)*+(?>[-+.\d]++\s++)++(qid:\d+\s+)?\d+:[-+.\deE]+(?=\s+\d+:|[ \t]*[\r\n#]|$)",
    ),
    Format("delimited text", "delimited", r"(?s)."),
)

_NOT_READ = {
    rb"MATLAB 7\.3": "a MATLAB 7.3 file. Save it again with save(..., '-v7')",
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code and is never opened. Save it as CSV",
    rb"\x93NUMPY": "a NumPy array. Save it as CSV with numpy.savetxt",
    rb"RD[XA]\d\n|X\n\x00\x00": "an R data file. Save it with write.csv",
    rb"\*\*COMPRESSED\*\* ": "a SAS CPORT file. Save it as .sas7bdat, or with the XPORT engine",
    rb"%PDF-": "a PDF document. Upload the table that it was made from",
    rb"(?s).{257}ustar(\x00|  \x00)": "a tar archive. Take the table out of it",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with git lfs pull",
    rb"(?i)(\xef\xbb\xbf)?\s*+<(!doctype|html|\?xml|table)": "HTML or XML. Fetch the raw file, or save CSV",
}


def read_table(upload: Upload) -> Table:
    if not upload.head:
        raise Refusal("The file is empty.")
    for start, what in _NOT_READ.items():
        if re.match(start, upload.head):
            raise Refusal(f"The file is {what}.", 415)
    found = next((format for format in FORMATS if format.matches(upload)), None)
    if found is None:
        names = ", ".join(dict.fromkeys(format.name for format in FORMATS))
        raise Refusal(
            f"The file is in none of the formats that are read: {names}. If it is text, set encoding=.", 415
        )
    if isinstance(found.start, str) and not upload.is_utf8:
        upload.notes.add(f"Read as {upload.encoding} text. If letters look wrong, set encoding=.")
    return import_module(f"foldwise.ingest.readers.{found.reader}").read(upload)
