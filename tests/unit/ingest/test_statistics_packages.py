"""The files of Stata, SPSS and SAS."""

import random
import subprocess
import sys
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from foldwise.ingest.description import ReadOptions
from foldwise.ingest.notes import Notes
from foldwise.ingest.readers import readstat
from foldwise.ingest.upload import Upload
from foldwise.settings import Limits

CASES = Path(__file__).parents[2] / "cases"
WRITERS = {
    "dta": pyreadstat.write_dta,
    "dta of Stata 12": partial(pyreadstat.write_dta, version=12),
    "sav": partial(pyreadstat.write_sav, row_compress=True),
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "por": pyreadstat.write_por,
    "xpt": pyreadstat.write_xport,
    "xpt 5": partial(pyreadstat.write_xport, file_format_version=5),
}


@pytest.fixture
def save(tmp_path):
    def save(format, columns, **declarations):
        WRITERS[format](pd.DataFrame(columns), tmp_path / "saved", **declarations)
        return (tmp_path / "saved").read_bytes()

    return save


def random_frame(rng):
    makers = {
        "COUNT": lambda: rng.randint(-50, 90_000),
        "SIZE": lambda: rng.randint(-9_000, 900_000) / 16,
        "KIND": lambda: rng.choice(["red", "New York", "a,b", "None"]),
        "CODE": lambda: rng.choice(["02139", "10001"]),
        "DAY": lambda: date(1940, 1, 1) + timedelta(rng.randrange(40_000)),
        "MOMENT": lambda: datetime(1940, 1, 1) + timedelta(seconds=rng.randrange(3 * 10**9)),
    }
    rows = range(rng.randint(20, 200))
    columns = {name: [make() if rng.random() < 0.9 else None for _ in rows] for name, make in makers.items()}
    return pd.DataFrame({**columns, "Y": [rng.choice("ab") for _ in rows]})


@pytest.mark.parametrize("format", WRITERS)
def test_a_random_table_reads_as_its_csv_does(read, save, format):
    frame = random_frame(random.Random(format))
    found, expected = read(save(format, frame)), read(frame.to_csv(index=False))

    assert found.values == expected.values
    assert found.description.sha256 == expected.description.sha256


@pytest.mark.parametrize("name", ["clinic.dta", "clinic.sas7bdat"])
def test_the_clinic_reads_as_its_csv_does(read, name):
    found, expected = (read((CASES / file).read_bytes()) for file in (name, "clinic.csv"))
    assert found.description.sha256 == expected.description.sha256


def test_statas_floats_keep_the_digits_that_were_typed(read, tmp_path):
    frame = pd.DataFrame({"x": np.float32([1.82, 0.1, 2**30])})
    frame.to_stata(tmp_path / "saved", write_index=False)
    assert read((tmp_path / "saved").read_bytes()).values == {"x": [1.82, 0.1, 2**30]}


@pytest.mark.parametrize("format", ["dta", "sav"])
def test_value_labels_make_a_category_if_they_name_every_value(read, save, format):
    labels = {
        "sex": {1: "male", 2: "female"},
        "age": {97: "refused"},
        "job": {1: "other", 2: "other", 3: "cook"},
    }
    columns = {"sex": [1, 2, 1], "age": [30, 97, 41], "job": [1, 2, 3]}
    found = read(save(format, columns, variable_value_labels=labels))

    assert found.values == {
        **columns,
        "sex": ["male", "female", "male"],
        "job": ["other (1)", "other (2)", "cook"],
    }
    assert any(note.is_doubt and "97 = refused" in note.text for note in found.columns["age"].notes)


def test_a_nominal_variable_with_some_labels_is_a_category(read, save):
    declared = {"variable_value_labels": {"a": {1: "north"}}, "variable_measure": {"a": "nominal"}}
    assert read(save("sav", {"a": [1, 2]}, **declared)).values == {"a": ["north", "2"]}


def test_declared_missing_values_are_gaps(read, save):
    ranges = {"a": [{"lo": 97, "hi": 99}, 0], "b": ["X"]}
    spss = save("sav", {"a": [1.5, 98, 0], "b": ["X", "u", "v"], "c": [1, 2, 3]}, missing_ranges=ranges)
    stata = save("dta", {"a": [1.5, "a"], "c": [1, 2]}, missing_user_values={"a": ["a"]})

    assert read(spss).values == {"a": [1.5, None, None], "b": [None, "u", "v"], "c": [1, 2, 3]}
    assert read(stata).values == {"a": [1.5, None], "c": [1, 2]}


@pytest.mark.parametrize(
    ("format", "stored"),
    [
        (
            "dta",
            {
                "%tdDD/NN/CCYY": (-1, datetime(1959, 12, 31)),
                "%tcCCYY.NN.DD_HH:MM": (86_400_500, datetime(1960, 1, 2, 0, 0, 0, 500_000)),
                "%tC": (1_798_848_027_000, datetime(2017, 1, 1)),
                "%tCCCYY": (1_798_848_025_000, datetime(2016, 12, 31, 23, 59, 59)),
                "%tw": (53, datetime(1961, 1, 8)),
                "%tm": (-1, datetime(1959, 12, 1)),
                "%tq": (5, datetime(1961, 4, 1)),
                "%th": (3, datetime(1961, 7, 1)),
                "%ty": (1999, 1999),
                "%tcHH:MM": (90_000, 90),
            },
        ),
        ("sav", {"MOYR8": (86_400, datetime(1582, 10, 15)), "DTIME11": (200_000, 200_000)}),
        (
            "xpt",
            {
                "MONYY7.": (31, datetime(1960, 2, 1)),
                "DTDATE9.": (86_400.25, datetime(1960, 1, 2, 0, 0, 0, 250_000)),
                "WEEKV11.": (31, datetime(1960, 2, 1)),
                "JULDAY3.": (31, datetime(1960, 2, 1)),
                "EURDFDD10.": (31, datetime(1960, 2, 1)),
                "EURDFDT16.": (60, datetime(1960, 1, 1, 0, 1)),
                "TIME8.": (200_000, 200_000),
                "DOLLAR8.2": (1.5, 1.5),
            },
        ),
    ],
)
def test_a_display_format_tells_dates_from_numbers(read, save, format, stored):
    names = {f"v{at}": display for at, display in enumerate(stored)}
    columns = {name: [stored[display][0], None] for name, display in names.items()}
    found = read(save(format, {**columns, "y": [1, 2]}, variable_format=names))

    assert {display: found.values[name] for name, display in names.items()} == {
        display: [expected, None] for display, (_, expected) in stored.items()
    }


@pytest.mark.parametrize("format", ["dta", "zsav", "por", "xpt"])
def test_a_file_past_a_limit_or_cut_off_is_refused(refuse, save, format):
    content = save(format, {"A": np.arange(500) / 4, "B": np.ones(500)})

    assert "MAX_ROWS" in refuse(content, limits={"max_rows": 499}).detail
    assert "cut off" in refuse(content[:-301]).detail


def test_a_small_file_that_stands_for_a_huge_table_is_refused(refuse, save):
    content = save("zsav", {"a": np.zeros(50_000)})

    assert len(content) < 100_000
    assert refuse(content, limits={"max_upload_bytes": 100_000}).status == 413


def test_text_in_another_encoding_needs_the_option(read, refuse, save):
    content = save("xpt", {"city": ["K#ln", "Bonn"]}).replace(b"K#ln", "Köln".encode("cp1252"))

    assert "encoding=" in refuse(content).detail
    assert read(content, encoding="cp1252").values == {"city": ["Köln", "Bonn"]}


@pytest.mark.parametrize("rows", [20, 23])
@pytest.mark.parametrize(
    ("format", "reader"), [("dta", "dta"), ("sav", "sav"), ("zsav", "sav"), ("por", "por"), ("xpt", "xport")]
)
def test_batches_lose_and_repeat_no_row(save, tmp_path, monkeypatch, format, reader, rows):
    monkeypatch.setattr(readstat, "_CELLS_IN_BATCH", 10)
    save(format, {"A": range(rows), "B": ["b"] * rows})
    upload = Upload(tmp_path / "saved", tmp_path, ReadOptions(), Limits(), Notes(), sent_bytes=1)

    table = readstat.load_table(getattr(pyreadstat, f"read_{reader}"), lambda series, _: series, upload)

    assert table[0].values.to_pylist() == list(range(rows))


def test_pandas_is_not_needed(tmp_path):
    (tmp_path / "pandas.py").write_text("raise ImportError")
    script = """
import pathlib, sys
from foldwise.ingest.reading import Limits, ReadOptions, ingest
print(ingest(pathlib.Path(sys.argv[1]), pathlib.Path("table"), ReadOptions(), Limits()).rows)
"""
    command = [sys.executable, "-c", script, CASES / "clinic.dta"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "300\n"
