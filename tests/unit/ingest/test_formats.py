import bz2
import gzip
import io
import json
import lzma
import pickle
import random
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from scipy.io import savemat

from foldwise.refusal import Refusal

VALUES = {"size": [1.234, None, 3.0], "count": [7, 0, 2], "kind": ["a b", "c,d", "a b"]}
FRAME = pd.DataFrame(VALUES)
CSV = FRAME.to_csv(index=False).encode()
ARFF_HEADER = """% A comment
@RELATION 'a test'
@attribute size REAL
@attribute 'count' integer % another
@attribute kind { 'a b',
   "c,d" }
@data
"""
DENSE_ARFF = ARFF_HEADER + "1.234, 7, 'a b'\n% between\n?,0,\"c,d\"\n3\t2\t'a b'\n"
SPARSE_ARFF = ARFF_HEADER + "{0 1.234, 1 7}\n{0 ?,2 'c,d'}\n{0 3,1 2}, {5}\n"
LIBSVM = "# made by hand\n+1 1:0.5 3:2\n-1\n-1 2:4 # a remark\n"


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(files):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return written(write)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


def matlab(**variables):
    return written(lambda buffer: savemat(buffer, variables))


def parquet(**columns):
    return written(lambda buffer: pq.write_table(pa.table(columns), buffer))


ROWS = [list(VALUES), *map(list, zip(*VALUES.values(), strict=True))]
SAME_TABLE = {
    "csv": CSV,
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"d/table.csv": CSV, "__MACOSX/d/._table.csv": "x", "d/README.txt": "x"}),
    "xlsx": workbook(Data=ROWS),
    "xlsx with margins": workbook(
        About=[["Read me"]], Data=[[], [None, "Title"], [], *([None, *r] for r in ROWS)]
    ),
    "xlsx in a zip": zipped({"book.xlsx": workbook(Data=ROWS)}),
    "parquet": FRAME.to_parquet(),
    "dense arff": DENSE_ARFF.encode(),
    "sparse arff": SPARSE_ARFF.encode(),
    "json arrays": json.dumps(ROWS).encode(),
    "json lines": FRAME.to_json(orient="records", lines=True).encode(),
    "json lines as pasted": b"```json\n// rows\n"
    + FRAME.to_json(orient="records")[1:-1].encode()
    + b",\n```",
    "json in utf-16": FRAME.to_json(orient="records", indent=2).encode("utf-16"),
    "json by pandas' table": FRAME.to_json(orient="table", index=False).encode(),
    **{f"json {way}": FRAME.to_json(orient=way).encode() for way in ("records", "columns", "index", "split")},
}


@pytest.mark.parametrize("way", SAME_TABLE)
def test_every_format_gives_the_same_table(read, way):
    found = read(SAME_TABLE[way])

    assert found.values == VALUES
    assert found.description.sha256 == read(CSV).description.sha256


def test_arff_keeps_its_declared_categories_dates_and_target(read):
    found = read(
        "@relation r\n@attribute day date 'dd/MM/yyyy'\n@attribute note string\n@attribute grade {1,2}\n"
        "@data\n01/02/2024,'it\\'s 5%',2\n"
    )

    assert found.values == {"day": [datetime(2024, 2, 1)], "note": ["it's 5%"], "grade": ["2"]}
    assert found.description.target == "grade"


def test_libsvm_fills_in_zeros_and_declares_its_label(read):
    found = read(LIBSVM)

    assert found.values == {
        "column_1": [0.5, 0, 0],
        "column_2": [0, 0, 4],
        "column_3": [2, 0, 0],
        "label": [1, -1, -1],
    }
    assert found.description.target == "label"


MATRIX = np.array([[1.5, 0], [0, 2], [3, 4]])


@pytest.mark.parametrize("matrix", [MATRIX, MATRIX.T, sparse.csc_array(MATRIX)])
@pytest.mark.parametrize("labels", [np.array([1, 2, 1]), np.array(["a", "bb", "a"], dtype=object)])
def test_matlab_pairs_a_matrix_with_its_labels(read, matrix, labels):
    found = read(matlab(fea=matrix, gnd=labels, version=1))

    assert found.values == {"column_1": [1.5, 0, 3], "column_2": [0, 2, 4], "gnd": labels.tolist()}
    assert found.description.target == "gnd"
    assert "version" in found.notes


def test_a_matlab_file_that_crashes_its_reader_is_refused(refuse):
    content = bytearray(matlab(X=MATRIX))
    content[176] = 255  # The type of the matrix's values.

    assert "damaged" in refuse(bytes(content)).detail


def test_parquet_types_become_numbers_categories_and_dates(read):
    found = read(
        parquet(
            code=pa.array(["1", "2"]).dictionary_encode(),
            money=[Decimal("1.234"), Decimal("2")],
            flag=[True, None],
            day=[date(2024, 1, 2), None],
            ratio=[float("inf"), 0.5],
            place=[{"x": 1}, {"x": 2}],
            tags=[[1], [2]],
        )
    )

    assert found.values == {
        "code": ["1", "2"],
        "money": [1.234, 2],
        "flag": ["true", None],
        "day": [datetime(2024, 1, 2), None],
        "ratio": [None, 0.5],
        "place.x": [1, 2],
    }
    assert '"tags": dropped' in found.notes


def test_a_pandas_index_in_parquet_is_an_identifier(read):
    assert "row index" in read(FRAME.set_axis([90, 2, 41]).to_parquet()).description.columns[0].identifier


def test_json_records_may_nest_and_differ(read):
    found = read('{"a": {"b": 1}}\n{"c": [1, "x"], "a": {"b": 9007199254740993}}\n')
    assert found.values == {"a.b": [1, 9007199254740993], "c": [None, '[1, "x"]']}


def test_nan_in_json_is_missing_among_text_too(read):
    assert read('[{"a": "x", "b": 1}, {"a": NaN, "b": 2}]').values["a"] == ["x", None]


def test_a_nested_json_field_does_not_overwrite_its_namesake(read):
    assert list(read('{"a.b": 1, "a": {"b": 2}}\n' * 2).values.values()) == [[1, 1], [2, 2]]


def test_a_json_field_may_first_appear_far_down(read):
    assert read('{"a": 1}\n' * 1500 + '{"b": 2.5}').values["b"] == [None] * 1500 + [2.5]


@pytest.mark.parametrize("orient", ["index", "columns"])
def test_json_with_named_rows_is_not_transposed(read, orient):
    assert read(FRAME.set_axis(["ann", "bo", "cy"]).to_json(orient=orient)).values == VALUES


def test_the_decimal_option_leaves_the_true_numbers_of_a_workbook_alone(read):
    book = workbook(Data=[["typed", "pasted"], [1.234, "1,234"], [2.5, "2,500"]])
    assert read(book, decimal=",").values == {"typed": [1.234, 2.5], "pasted": [1.234, 2.5]}


def test_a_sheet_or_a_member_can_be_chosen(read, refuse):
    book = workbook(Train=ROWS, Test=ROWS[:2])
    archive = zipped({"train.csv": CSV, "test.csv": "a,b\n1,2\n"})

    assert [read(book, sheet=sheet).description.rows for sheet in (None, "Test", "2")] == [3, 1, 1]
    assert 'Did you mean "Test"' in refuse(book, sheet="tset").detail
    assert "member=" in refuse(archive).detail
    assert read(archive, member="test.csv").values == {"a": [1], "b": [2]}


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (pickle.dumps(FRAME), 415, "pickle"),
        (random.Random(0).randbytes(2000), 415, "none of the formats"),
        (b"<!DOCTYPE html>\n<html>", 415, "HTML"),
        (b"MATLAB 7.3 MAT-file" + bytes(200), 415, "-v7"),
        (SAME_TABLE["gzip"][:-12], 422, "gzip file is damaged or cut off"),
        (SAME_TABLE["xlsx"][:-200], 422, "cut off"),
        (SAME_TABLE["parquet"][:-20], 422, "Parquet file is damaged or cut off"),
        (matlab(X=MATRIX)[:-9], 422, "MATLAB file is damaged or cut off"),
        (matlab(note="text"), 422, "no numeric matrix"),
        (b'[{"a": 1},\n{"a": 2', 422, "line 2, column 8"),
        (b'{"a": "\\ud800"}\n{"a": 1}', 422, "cannot be read"),
        (b'{"\\ud800": 1}\n{"a": 1}', 422, "cannot be read"),
        (ARFF_HEADER[:-6], 422, "@data"),
        (ARFF_HEADER + "1,2\n", 422, "Line 8 has 2 values"),
        (ARFF_HEADER + "1,2,'a b'\n1,2,e\n", 422, 'line 9, "e"'),
        (ARFF_HEADER + "one,2,'a b'\n", 422, 'line 8, "one"'),
        (ARFF_HEADER + "{0 1,3 1}\n", 422, "index below 3"),
        (ARFF_HEADER + "{0 1,1", 422, "line 8 has no closing brace"),
        (LIBSVM + "1 1:", 422, "Line 5"),
        (LIBSVM + "1 2:1 1:1", 422, "Line 5"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_broken_or_unknown_file_is_refused_with_its_cause(refuse, content, status, words):
    refusal = refuse(content)

    assert words in refusal.detail
    assert refusal.status == status


EVERY_FORMAT = {**SAME_TABLE, "libsvm": LIBSVM.encode(), "matlab": matlab(X=MATRIX, Y=[1, 2, 1])}


@pytest.mark.parametrize("way", EVERY_FORMAT)
@pytest.mark.parametrize("limit", ["max_rows", "max_columns"])
def test_rows_and_columns_are_limited(read, refuse, way, limit):
    whole = read(EVERY_FORMAT[way]).description
    size = whole.rows if limit == "max_rows" else len(whole.columns)

    assert read(EVERY_FORMAT[way], limits={limit: size}).description == whole
    assert limit.upper() in refuse(EVERY_FORMAT[way], limits={limit: size - 1}).detail


@pytest.mark.parametrize(
    "content",
    [
        # Its end is cut off, which would be the refusal if it were unpacked that far.
        gzip.compress(CSV * 100_000)[:-8],
        zipped({"table.csv": CSV * 10_000}),
        b"1 40000:1\n" * 10,
        parquet(a=np.zeros(50_000), b=np.zeros(50_000)),
        matlab(X=sparse.csc_array((10_000, 100))),
    ],
    ids=["gzip", "zip", "libsvm", "parquet", "matlab"],
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(refuse, content):
    assert len(content) < 100_000
    assert refuse(content, limits={"max_upload_bytes": 100_000}).status == 413


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (b"a,b\n" + b"1,2\n" * 1_000_000, "MAX_ROWS"),
        (("a,b\r\n" + '1,"x"\r\n' * 500_000).encode("utf-16"), "MAX_ROWS"),
        (b'{"a": 1}\n' * 500_000, "MAX_ROWS"),
        (b"1," * 2_000_000, "MAX_COLUMNS"),
    ],
    ids=["csv", "utf-16", "json lines", "wide"],
)
def test_packed_text_past_a_limit_is_refused_before_its_end(refuse, content, limit):
    cut_off = gzip.compress(content, 1)[:-8]
    assert limit in refuse(cut_off, limits={"max_rows": 100, "max_columns": 10}).detail


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n" + ('1,"' + "line\n" * 2000 + '"\n') * 3,
        "a,b\r\n" + ("1,x" + "\r\n" * 2000) * 3,
        json.dumps([{"a": 1, "b": [0] * 2000}] * 3, indent=1),
    ],
    ids=["cells of many lines", "blank lines", "indented json"],
)
def test_lines_that_are_no_rows_do_not_count_against_the_limit(read, content):
    assert (
        read(gzip.compress(content.encode()), limits={"max_rows": 3, "max_columns": 2}).description.rows == 3
    )


PIECES = [bytes([mark]) for mark in b"\"',;\t \n\r{}[]:%@#?\\.-0e\0\xff"] + [
    b"9" * 30,
    b"1e999",
    b"31/02/2024",
]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 5, 1000])
        copied = content[rng.randrange(len(content) + 1) :][:20]
        content[start:end] = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), copied])
    return bytes(content)


@pytest.mark.parametrize("way", ["csv", "dense arff", "sparse arff", "libsvm", "json lines", "json split"])
def test_damaged_text_is_read_whole_or_refused(read, way):
    rng = random.Random(way)
    for _ in range(300):
        content = damaged(EVERY_FORMAT[way], rng)
        try:
            found = read(content)
        except Refusal as refusal:
            assert refusal.status in (413, 415, 422) and refusal.detail.encode(), content
        else:
            assert list(found.values) == list(found.columns), content
            assert {len(values) for values in found.values.values()} == {found.description.rows}, content


def test_a_number_among_words_keeps_its_spelling(read):
    rows = [{"dose": dose, "size": 1.234, "y": "a"} for dose in (1.234, "low", "high", "1.2340")]
    values = read(json.dumps(rows)).values
    assert (values["dose"], values["size"]) == (["1.234", "low", "high", "1.2340"], [1.234] * 4)
    assert list(read(json.dumps([["id", 1.234], [1, 2.5], [2, 3.5]]), header=True).values) == ["id", "1.234"]
