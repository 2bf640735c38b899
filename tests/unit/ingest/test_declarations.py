"""What Parquet, Excel, ARFF, MATLAB and LIBSVM declare is believed."""

import io
import random
import struct
import uuid
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import groupby
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from scipy.io import loadmat

CASES = Path(__file__).parents[2] / "cases"


def case(name):
    return (CASES / name).read_bytes()


def parquet(table):
    buffer = io.BytesIO()
    pq.write_table(pa.table(table), buffer)
    return buffer.getvalue()


def sheet(rows, merged=(), cells=None, time_column=None, epoch=WINDOWS_EPOCH):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    for cell_range in merged:
        book.active.merge_cells(cell_range)
    for name, value in (cells or {}).items():
        book.active[name] = value
    for cell in book.active[time_column] if time_column else ():
        cell.number_format = "h:mm"
    book.save(buffer)
    return buffer.getvalue()


def arff(kind, *cells):
    return f"@relation r\n@attribute a {kind}\n@attribute n real\n@data\n" + "".join(
        f"{c},1\n" for c in cells
    )


def test_a_libsvm_index_is_the_same_column_in_every_file(read):
    from_zero, from_one = read("1 0:7 2:5\n0 1:3\n"), read("1 2:5\n0 1:3\n")

    assert from_one.values == {"column_1": [0, 3], "column_2": [5, 0], "label": [1, 0]}
    assert from_zero.values == {"column_0": [7, 0], **from_one.values}


def test_libsvm_query_ids_are_a_column_and_no_feature(read):
    found = read("# qid:9\n1 qid:7 1:2.5 # 5:6\n\n 0 qid:7 1:1\n0 1:3 # qid:9\n1 qid:8 1:1\n")

    assert found.values == {"column_1": [2.5, 1, 3, 1], "qid": ["7", "7", None, "8"], "label": [1, 0, 0, 1]}
    assert "query ids" in found.columns["qid"].identifier
    assert '"group": "qid"' in found.notes


def test_libsvm_is_declared_sparse(read):
    found = read(case("sparse_train.svm"))

    assert found.description.sparse
    assert [found.values[f"column_{index}"][0] for index in (3, 4, 5)] == [-0.434, 0, -0.124]
    assert not read(case("clinic.csv")).description.sparse


def test_a_parquet_decimal_is_not_read_through_text(read):
    values = read(case("decimal_beside_text.parquet")).values
    assert (values["d"][:2], values["t"][:2]) == ([1.234, 2.234], [0.5, 1.5])


def test_a_parquet_decimal_becomes_the_nearest_float(read):
    rng = random.Random(0)
    decimals = [Decimal(rng.randrange(-(10**12), 10**12)).scaleb(-7) for _ in range(500)]
    assert read(parquet({"d": decimals})).values["d"] == list(map(float, decimals))


def test_pandas_categoricals_of_any_type_are_categories(read):
    found = read(case("integer_categories.parquet"))
    assert [found.values[name][:2] for name in "kbf"] == [["10", "20"], ["true", "false"], ["0.5", "1.5"]]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (pa.array([10, 20]).dictionary_encode(), ["10", "20"]),
        (pa.array([255, None], pa.uint8()), [255, None]),
        (pa.array([2**63 - 1, 1], pa.uint64()), [2**63 - 1, 1]),
        (pa.array([2**64 - 1, 1], pa.uint64()), [str(2**64 - 1), "1"]),
        (pa.array([Decimal(2**60 + 1), None]), [2**60 + 1, None]),
        (pa.array([timedelta(days=2), timedelta(milliseconds=-1500)]), [172_800, -1.5]),
        (pa.array([10**18, None], pa.duration("ns")), [10**9, None]),
        (pa.array([time(1, 5), None]), [3900, None]),
        (pa.array([time(1, 5), None], pa.time32("ms")), [3900, None]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_parquet_types_keep_their_values(read, stored, expected):
    assert read(parquet({"a": stored, "text": ["0,5", "1,5"]})).values["a"] == expected


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "D", "h", "min", "s"])
def test_pandas_periods_are_the_dates_on_which_they_start(read, frequency):
    periods = pd.PeriodIndex(["2024-05-17 08:30:15", "1965-11-02 00:00:00", None], freq=frequency)
    found = read(pd.DataFrame({"when": periods, "x": [1, 2, 3]}).to_parquet())
    assert found.values["when"] == [periods[0].start_time, periods[1].start_time, None]


def test_periods_of_another_frequency_raise_a_doubt(read):
    found = read(pd.DataFrame({"when": pd.period_range("2024", periods=2, freq="Q-MAR")}).to_parquet())
    assert [note.is_doubt for note in found.columns["when"].notes] == [True]


def test_parquet_uuids_are_text(read):
    key = uuid.UUID(int=2**127 + 5)
    found = read(parquet({"key": pa.array([key.bytes, None], pa.uuid()), "x": [1, 2]}))
    assert found.values["key"] == ["80000000-0000-0000-0000-000000000005", None]


def test_int96_dates_do_not_wrap_around(read):
    assert read(case("int96_dates.parquet")).values["t"][:2] == [datetime(9999, 12, 31), datetime(2020, 1, 1)]


def test_a_named_index_is_a_column_and_no_feature(read):
    found = read(case("named_index.parquet"))

    assert found.values["patient"][:2] == [100, 100]
    assert [name for name, column in found.columns.items() if column.identifier] == ["patient"]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(4, name="visit"),
        pd.RangeIndex(50, 10, -10, name="visit"),
        pd.Index(["n", "n", "s", "s"], name="site"),
        pd.MultiIndex.from_product([["n", "s"], [0.5, 1.5]], names=["site", "dose"]),
    ],
)
def test_an_index_stands_where_the_csv_has_it(read, index):
    frame = pd.DataFrame({"x": [0.5, 1.5, 0.5, 2.5]}, index)
    found = read(frame.to_parquet())

    assert found.description.sha256 == read(frame.to_csv()).description.sha256
    assert [name for name, column in found.columns.items() if column.identifier] == index.names


def test_a_range_index_that_no_longer_fits_the_rows_is_left_out(read):
    table = pa.table(pd.DataFrame({"x": [0.5, 1.5, 2.5]}, pd.RangeIndex(3, name="visit")))
    assert read(parquet(table.slice(1))).values == {"x": [1.5, 2.5]}


def test_a_readers_note_goes_under_the_final_name(read):
    found = read(parquet({" wait ": [timedelta(1), timedelta(2)]}))
    assert "seconds" in found.columns["wait"].notes[0].text


def test_a_merged_cell_fills_its_rows(read):
    species = read(case("merged_class.xlsx")).values["species"]
    assert species == ["cat"] * 15 + [species[15]] * 15 and species[15] not in ("cat", None)


def test_merged_titles_headers_and_totals_are_no_data(read):
    rows = [
        ["Survey of pets"],
        [],
        ["kind", "Size", None, "age"],
        [None, "width", "height"],
        ["cat", 1.5, 2.5, 3],
        [None, 3.5, None, 4],
        ["dog", 4.5, 5.5, 3],
        [None, 6.5, 7.5, 5],
        ["Total", None, 19, 15],
    ]
    merged = ["B2:E3", "B4:B5", "C4:D4", "E4:E5", "B6:B7", "C7:D7", "B8:B9", "B10:C10"]

    assert read(sheet([[], *([None, *row] for row in rows)], merged)).values == {
        "kind": ["cat", "cat", "dog", "dog"],
        "width": [1.5, 3.5, 4.5, 6.5],
        "height": [2.5, 3.5, 5.5, 7.5],
        "age": [3, 4, 3, 5],
    }


def test_merged_text_in_the_data_fills_the_rows_of_its_first_column(read):
    rows = [["kind", "coat", "eyes"], ["cat", "unseen"], [None, "short", "blue"], ["dog", "long", "brown"]]
    rows += [["pig", "unseen"], ["hen"]]

    assert read(sheet(rows, ["A2:A3", "B2:C2", "B5:C6"]), header=True).values == {
        "kind": ["cat", "cat", "dog", "pig", "hen"],
        "coat": ["unseen", "short", "long", "unseen", "unseen"],
        "eyes": [None, "blue", "brown", None, None],
    }


def test_random_runs_of_merged_cells_read_as_if_each_were_typed(read):
    for rng in map(random.Random, range(10)):
        rows = [["x", "y", "n"], *([rng.choice([0.5, 1.5]), rng.choice("ab"), row] for row in range(30))]
        merged = []
        for column, letter in enumerate("AB"):
            for _, run in groupby(range(1, len(rows)), [row[column] for row in rows].__getitem__):
                lines = list(run)
                merged.append(f"{letter}{lines[0] + 1}:{letter}{lines[-1] + 1}")

        assert read(sheet(rows, merged)).values == read(sheet(rows)).values


def test_durations_and_times_in_a_workbook_are_seconds(read):
    found = read(case("durations.xlsx"))

    assert [found.values[name][:2] for name in ("t", "dur")] == [[300, 3900], [180, 7380]]
    assert found.values["mixdur"] == [864 + 4320 * row for row in range(found.description.rows)]
    assert "seconds" in found.notes


def test_a_time_past_24_hours_goes_on_counting(read):
    days = [1.5, 0.25, 0.5, 1, 70.5]
    book = sheet([["wait", "y"], *([day, "a"] for day in days)], time_column="A")
    assert read(book).values["wait"] == [86_400 * day for day in days]


def test_a_workbook_may_count_its_days_from_1904(read):
    days = [datetime(2024, 1, 1), datetime(2020, 2, 29, 12), datetime(1999, 12, 31)]
    rows = [["day", "worked"], *zip(days, [0.5, 1.25, 0.25], strict=True)]
    found = read(sheet(rows, time_column="B", epoch=MAC_EPOCH))
    assert found.values == {"day": days, "worked": [43_200, 108_000, 21_600]}


def test_times_stay_text_as_names_and_beside_bare_numbers(read):
    rows = [["wait", time(8)], [90, 1.5], [time(1), 2.5], [time(2), 3.5]]
    assert read(sheet(rows), header=True).values == {
        "wait": ["90", "01:00:00", "02:00:00"],
        "08:00:00": [1.5, 2.5, 3.5],
    }


def test_a_workbooks_numbers_hold_beside_text_with_decimal_commas(read):
    book = sheet([["typed", "pasted"], [1.234, "0,5"], [2.234, 1.234], [1000, "2,5"]])
    assert read(book).values == {"typed": [1.234, 2.234, 1000], "pasted": [0.5, 1.234, 2.5]}


@pytest.mark.parametrize("stray", ["XFD1048576", "XFD5000", "XFD2", "A1048576"])
def test_a_stray_cell_is_left_out_and_named(read, stray):
    found = read(sheet([["x", "y"], [1.5, "a"], [2.5, "b"]], cells={stray: "oops"}))

    assert found.values == {"x": [1.5, 2.5], "y": ["a", "b"]}
    assert f'"{stray}"' in found.notes


def test_rows_after_a_wide_gap_are_no_strays_if_they_are_many(read):
    below = {f"{letter}{row}": 0.5 for letter in "AB" for row in range(5000, 5030)}
    assert read(sheet([["x", "y"], *[[1.5, 2.5]] * 40], cells=below)).description.rows == 70


def test_a_sheet_of_scattered_cells_is_refused_with_its_last_cell(refuse):
    scattered = {f"XFD{row}": 1 for row in range(100, 5001, 100)}
    assert "XFD5000" in refuse(sheet([["x", "y"], [1.5, "a"]], cells=scattered)).detail


def test_the_declared_date_format_holds(read):
    assert read(case("declared_date.arff")).values["d"][:2] == [datetime(2024, 1, 5), datetime(2023, 4, 9)]


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [
        ("M/d/yy", "1/2/24", datetime(2024, 1, 2)),
        ("d/M/yy", "1/2/1950", datetime(1950, 2, 1)),
        ("yyyyMMdd", "20240105", datetime(2024, 1, 5)),
        ("yyyy", "1999", datetime(1999, 1, 1)),
        ("EEE, d MMM yyyy h:mm a", "Fri, 5 January 2024 1:30 PM", datetime(2024, 1, 5, 13, 30)),
        (
            "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
            "2024-01-05T10:00:00.250+02:00",
            datetime(2024, 1, 5, 8, 0, 0, 250_000),
        ),
        ("dd.MM.yyyy 'at' H 'o''clock'", "05.01.2024 at 9 o'clock", datetime(2024, 1, 5, 9)),
    ],
)
def test_java_date_patterns(read, pattern, cell, expected):
    assert read(arff(f'date "{pattern}"', f'"{cell}"', "?")).values["a"] == [expected, None]


def test_a_date_against_its_format_is_refused(refuse):
    assert '"2023-02-30"' in refuse(arff("date yyyy-MM-dd", "2023-02-30")).detail


@pytest.mark.parametrize(
    ("pattern", "cell"), [("yyyy-ww", "2024-05"), ("yyyy z", "2024 CET"), ("yy yyyy", "24 2024")]
)
def test_a_date_format_that_cannot_be_followed_raises_a_doubt(read, pattern, cell):
    notes = read(arff(f"date '{pattern}'", f"'{cell}'")).columns["a"].notes
    assert any(note.is_doubt and pattern in note.text for note in notes)


def test_arff_labels_and_values_may_stand_between_blanks(read):
    assert read(case("labels_between_blanks.arff")).values["a"] == ["red", "green", "blue"]
    assert read(arff("{'a b' c, d}", "'a b'", "c", "d")).values["a"] == ["a b", "c", "d"]
    assert read(arff("{New York, Rome}", "New York")).values["a"] == ["New York"]
    assert read(arff("{red green}") + "{1 2}\n").values["a"] == ["red"]
    assert read(arff("real\n@attribute b real", "2 3")).values == {"a": [2], "b": [3], "n": [1]}


def test_a_quoted_question_mark_is_a_value_where_it_can_be_one(read):
    assert read(case("quoted_question_mark.arff")).values["a"] == ["?", "n", "y", None]
    assert read(arff("string", '"?"', "?")).values["a"] == ["?", None]
    assert read(arff("real", "'?'", "2")).values["a"] == [None, 2]


def test_arff_escapes(read):
    assert read(arff("string", r"'caf\351\t5\% a\\n'")).values["a"] == ["café\t5% a\\n"]


def test_a_numeric_attribute_is_never_read_through_text(read):
    assert read(arff("real", "1.234", "1e300"), decimal=",").values["a"] == [1.234, 1e300]
    assert read(arff("integer", "007", 2**60 + 1)).values["a"] == [7, 2**60 + 1]


@pytest.mark.parametrize("name", ["with_a_string_object.mat", "version_4.mat"])
def test_the_matrices_of_a_matlab_file_are_read(read, name):
    stored, found = loadmat(CASES / name), read(case(name))

    assert np.array_equal(list(found.values.values()), [*stored["X"].T, stored["Y"].ravel()])
    assert found.description.target == "Y"
    assert ('Left out "names"' in found.notes) == ("object" in name)


def test_matlab_4_may_be_big_endian(read):
    content = struct.pack(">5i2s4d", 1000, 2, 2, 0, 2, b"X\0", 1.5, 2.5, 3.5, 4.5)
    assert read(content).values == {"column_1": [1.5, 2.5], "column_2": [3.5, 4.5]}
