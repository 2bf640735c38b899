"""Small files that stand for much. Tests make them a little past a lowered limit, and a benchmark at full size."""

import gzip
import io
import json
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.io import savemat

_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def pack(*runs):
    """A gzip file of texts, each repeated by the count that follows it."""
    packed = io.BytesIO()
    with gzip.open(packed, "wb", 6) as file:
        for text, count in zip(runs[::2], runs[1::2], strict=True):
            at_once = max(1, 2**20 // len(text))
            for done in range(0, count, at_once):
                file.write(text.encode() * min(at_once, count - done))
    return packed.getvalue()


def as_parquet(values, **options):
    """The values as the column `note`, beside a column `y`."""
    file = io.BytesIO()
    table = pa.table({"note": values, "y": np.arange(len(values)) % 2})
    pq.write_table(table, file, **{"compression": "zstd", "write_statistics": False} | options)
    return file.getvalue()


def repeat_text(length, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["x" * length])


def as_workbook(rows, shared="", merged=""):
    """A workbook whose rows map a column's letters to a number, to text, or to None for the one shared text."""

    def write_cell(place, value):
        if value is None:
            return f'<c r="{place}" t="s"><v>0</v></c>'
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    body = "".join(
        f'<row r="{line}">{"".join(write_cell(f"{letters}{line}", value) for letters, value in row.items())}</row>'
        for line, row in enumerate(rows, 1)
    )
    merges = merged and f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>'
    return _zip(
        {
            "_rels/.rels": _relate("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}"><sheets>'
            '<sheet name="data" sheetId="1" r:id="only"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": _relate("worksheet", "worksheets/sheet1.xml"),
            "xl/sharedStrings.xml": f'<sst xmlns="{_MAIN}"><si><t>{shared}</t></si></sst>',
            "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{_MAIN}"><sheetData>{body}</sheetData>{merges}</worksheet>',
        }
    )


def as_open_document(rows, columns):
    """A sheet of LibreOffice that says how often its one cell is repeated."""
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="float" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'
    return _zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<office:spreadsheet><table:table table:name="data">{row}</table:table>'
            "</office:spreadsheet>",
        }
    )


def _relate(kind, target):
    return f'<Relationships><Relationship Id="only" Type="{_RELATIONS}/{kind}" Target="{target}"/></Relationships>'


def _zip(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def with_distinct_keys(count):
    return json.dumps([{f"k{number}": 1} for number in range(count)]).encode()


def as_matlab(**variables):
    file = io.BytesIO()
    savemat(file, variables, do_compression=True)
    return file.getvalue()


def as_sparse_arff(label_length, rows):
    """Each row leaves out a long label."""
    head = f"@relation r\n@attribute note {{{'x' * label_length},b}}\n@attribute y numeric\n@data\n"
    return (head + "{1 1}\n" * rows).encode()
