"""Small files that stand for much are refused with the cause, or read to the right table."""

import gzip
import json
import random
import re
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from tests.harness import dense_files as files
from tests.harness.dense_files import as_parquet, as_workbook, pack, repeat_text

# A small file may stand for 1 MiB, and hold texts of 20,000 bytes.
TIGHT = {"max_expansion": 1, "max_text_bytes": 20_000}
HEADER = {"A": "note", "B": "y"}
LONG = "x" * 10_000
REPEATED, ONE_TEXT = "written out in every row", "longer than 20,000 bytes"
AS_DELTAS = {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}


def in_struct(values):
    return pa.StructArray.from_arrays([values], ["text"])


# Each makes a file in which every row has the long text.
REPEATING = {
    "parquet": lambda rows: as_parquet(repeat_text(len(LONG), rows), store_schema=False),
    "parquet_category": lambda rows: as_parquet(repeat_text(len(LONG), rows)),
    "parquet_struct": lambda rows: as_parquet(in_struct(pa.array([LONG] * rows))),
    "parquet_plain": lambda rows: as_parquet([LONG] * rows, use_dictionary=False),
    "parquet_deltas": lambda rows: as_parquet([LONG] * rows, **AS_DELTAS),
    "parquet_groups": lambda rows: as_parquet([LONG] * rows, row_group_size=7),
    "parquet_fixed": lambda rows: as_parquet(pa.array([LONG.encode()] * rows, pa.binary(len(LONG)))),
    "shared_cell": lambda rows: as_workbook([HEADER, *[{"A": None, "B": 1}] * rows], LONG),
    "merged_cell": lambda rows: as_workbook(
        [HEADER, {"A": None, "B": 1}, *[{"B": 1}] * (rows - 1)], LONG, f"A2:A{rows + 1}"
    ),
    "arff": lambda rows: files.as_sparse_arff(len(LONG), rows),
}


@pytest.mark.parametrize("kind", REPEATING)
def test_a_repeated_text_is_read_up_to_the_limit_and_refused_past_it(read, refuse, kind):
    texts, _ = read(REPEATING[kind](100), TIGHT).values.values()
    refusal = refuse(REPEATING[kind](110), limits=TIGHT)

    assert texts == [LONG] * 100
    assert (refusal.status, REPEATED in refusal.detail, "MAX_EXPANSION" in refusal.detail) == (
        413,
        True,
        True,
    )


@pytest.mark.parametrize("store_schema", [False, True])
def test_ten_gigabytes_of_repeated_text_are_refused_under_the_default_limits(refuse, store_schema):
    assert REPEATED in refuse(as_parquet(repeat_text(10**5, 10**5), store_schema=store_schema)).detail


def nest(levels):
    return '{"a":' * levels + "1" + "}" * levels


REFUSED = {
    "packed": (lambda: pack("a,y\n", 1, "\n", 2**21), "The unpacked file"),
    "packed_twice": (lambda: gzip.compress(pack("a,y\n", 1, "\n", 2**21)), "The unpacked file"),
    "workbook": (lambda: as_workbook([HEADER], LONG * 200), "The unpacked workbook"),
    "blank_cells": (lambda: as_workbook([HEADER, *[{"A": 1, "ZZ": 2}] * 100]), "reaches to ZZ101"),
    "repeated_cells": (lambda: files.as_open_document(5_000, 1_000), "What the workbook holds"),
    "line": (lambda: f"note,y\n{LONG * 3},1\n", ONE_TEXT),
    "cell_of_lines": (lambda: 'note,y\n"' + f"{LONG}\n" * 3 + '",1\n', ONE_TEXT),
    "late_cell_of_lines": (lambda: "note,y\n" + "a,1\n" * 400 + '"' + f"{LONG}\n" * 3 + '",1\n', ONE_TEXT),
    "json_text": (lambda: json.dumps([{"note": LONG * 3}]), ONE_TEXT),
    "json_list": (lambda: json.dumps([{"note": [1] * 10_000}]), ONE_TEXT),
    "parquet_text": (lambda: as_parquet([LONG * 3, *"abc"]), ONE_TEXT),
    "sheet_text": (lambda: as_workbook([HEADER, {"A": LONG * 3, "B": 1}, {"A": "a", "B": 2}]), ONE_TEXT),
    "json_values": (lambda: pack('[{"note":[', 1, "[],", 30_000, "[]]}]", 1), "bytes a value"),
    "distinct_keys": (lambda: files.with_distinct_keys(600), "the same keys"),
    "distinct_inner_keys": (lambda: json.dumps({f"c{n}": {f"r{n}": 1} for n in range(600)}), "the same keys"),
    "deep_objects": (lambda: f"[{nest(21)}]", "more than 20 levels"),
    "deepest_objects": (lambda: nest(3_000), "more than 20 levels"),
    "deep_lists": (lambda: "[" * 20_000, "more than 20 levels"),
    "long_parent": (lambda: json.dumps([{LONG: {"a": 1}}]), "Shorten the key"),
    "labels": (lambda: "@attribute a {\n" + "ab,cd\n" * 30_000 + "}\n@data\nab\n", "list of labels"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_refusal_names_what_is_too_large(refuse, kind):
    make, cause = REFUSED[kind]
    assert cause in refuse(make(), limits=TIGHT).detail


@pytest.mark.parametrize(
    "limit", ["max_upload_bytes", "max_rows", "max_columns", "max_expansion", "max_text_bytes"]
)
def test_each_limit_on_uploads_refuses_with_its_documented_status(refuse, limit):
    page = (Path(__file__).parents[3] / "docs/reference/settings.md").read_text()
    variable = f"FOLDWISE_{limit.upper()}"

    refusal = refuse(pack("a,y\n", 1, "1,2\n", 300_000), limits={limit: 1})

    assert variable in refusal.detail
    assert re.search(rf"^\| `{variable}` .* \| {refusal.status} \|$", page, re.M)


def test_a_label_that_every_row_has_counts_for_each(refuse, tmp_path):
    labels = {"y": {0: "x" * 100}}
    pyreadstat.write_sav(
        pd.DataFrame({"y": np.zeros(11_000)}), tmp_path / "file", variable_value_labels=labels
    )

    assert REPEATED in refuse((tmp_path / "file").read_bytes(), limits=TIGHT).detail


@pytest.mark.slow
def test_a_reader_that_grows_past_its_table_is_stopped(refuse):
    content = files.as_matlab(X=np.eye(3), more={"zeros": np.zeros(40_000_000)})
    assert "What the MATLAB file holds" in refuse(content, limits=TIGHT).detail


def test_a_text_below_the_limit_is_read_wherever_it_stands(read):
    text = "word " * 1_000_000
    assert read("note,y\n" + "a,1\n" * 400 + f"{text}.,2\nb,3\n").values["note"][-2:] == [text + ".", "b"]


def test_twenty_levels_are_read(read):
    assert read(f"[{nest(20)}]").values == {".".join("a" * 20): [1]}


def test_lists_are_dropped_with_a_note_and_their_neighbours_kept(read):
    days = [date(2024, 1, 1), date(2024, 1, 2)]
    result = read(as_parquet([{"tags": [1, 2], "day": day, "only": {"more": [3]}} for day in days]))

    assert list(result.values) == ["note.day", "y"]
    assert '"note.tags", "note.only.more": dropped' in result.notes


def test_an_object_of_columns_with_gaps_gives_the_table_of_its_records(read):
    chance = random.Random(0)
    for _ in range(20):
        cells = {name: {str(row): chance.random() for row in chance.sample(range(9), 4)} for name in "abc"}
        rows = dict.fromkeys(row for column in cells.values() for row in column)

        assert read(json.dumps(cells)).values == {name: list(map(cells[name].get, rows)) for name in cells}
