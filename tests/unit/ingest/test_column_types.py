from datetime import datetime

import pytest


def file_of(cells, delimiter=";"):
    return f"x{delimiter}y\n" + "".join(f'"{cell}"{delimiter}a\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "1.0", "+1", "1e1", "-0.0"], [1, 1, 1, 10, 0]),
        (["1", "", " ", "?", "#N/A", "NA", "None", "null", "NaN", "inf", "#DIV/0!"], [1] + [None] * 10),
        (["9007199254740993", "+9007199254740995", ""], [9007199254740993, 9007199254740995, None]),
        (["1e17", "127", "-129"], [10**17, 127, -129]),
        (["-128", "127"], [-128, 127]),
        (["-128", "128"], [-128, 128]),
        (["9.223372036854775808e18", "1"], [2.0**63, 1.0]),
        (["1e30", "1"], [1e30, 1.0]),
        (["1,234.5", "1,000", "7"], [1234.5, 1000.0, 7.0]),
        (["1.234,5", "1.000", "7"], [1234.5, 1000.0, 7.0]),
        (["1\u202f234,5", "1'000,25"], [1234.5, 1000.25]),
        (["12,34,567.5", "1"], [1234567.5, 1.0]),
        (["1.234", "0.500"], [1.234, 0.5]),
        (["1.5", "2,5"], [1.5, 2.5]),
        (["−4.5", "(4.5)", "4.5-", "１２"], [-4.5, -4.5, -4.5, 12.0]),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3.0, -4.0]),
        ([" $1,200.50 ", " $(35.50)", "($4.00)", " $-   "], [1200.5, -35.5, -4.0, 0.0]),
        (["R$ 5,50", "R$ 1.007,00"], [5.5, 1007.0]),
        (["5.5 EUR", "EUR 7"], [5.5, 7.0]),
        (["7%", "12.5 %", "(5.0%)", "0.3"], [0.07, 0.125, -0.05, 0.3]),
        (["7%", "15", "12.5%"], [0.07, 0.15, 0.125]),
        (["7", "15", "12.5%"], [7.0, 15.0, 12.5]),
        (["5%", "5%", "5%", "15", "20"], [0.05, 0.05, 0.05, 0.15, 0.2]),
        (["5", "5", "5", "15%", "20%"], [5, 5, 5, 15, 20]),
        (["1", "-", "--", "—"], [1, None, None, None]),
        (["01", "09", "12", "0", "0.0"], [1, 9, 12, 0, 0]),
    ],
)
def test_numbers(read, cells, values):
    stored = read(file_of(cells)).values["x"]
    assert [(type(value), value) for value in stored] == [(type(value), value) for value in values]


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"],
        ["None", "NA", "null", "some"],
        ["hid", "hId"],
        ["Yes", "No"],
        ["0x1F", "0x20"],
        ["02139", "90210"],
        ["007", "7", "07"],
        ["+", "-"],
        ["1$2", "3$4"],
        ["(1)", "(2)"],
        ["$5", "€5"],
        ["1,2", "1,2,3", "2,3,4"],
        ["1.2.10", "1.3.11"],
        ["12345678901234567890123", "12345678901234567890124"],
    ],
)
def test_categories_keep_their_text(read, cells):
    assert read(file_of(cells), header=True).values["x"] == cells


def test_a_late_code_keeps_its_zeros_and_gaps_stay_gaps(read):
    found = read(file_of([*range(10_000, 10_400), "NA", " 02139"]))

    assert found.values["x"][-3:] == ["10399", None, "02139"]
    assert "zeros" in found.notes


def test_true_and_false_have_one_spelling(read):
    assert read(file_of(["TRUE", "False", "WAHR", "NA"])).values["x"] == ["true", "false", "true", None]


def test_labels_that_look_alike_are_pointed_out(read):
    assert '"male", "Male." look alike' in read(file_of(["male", "female", "Male."])).notes


def test_yes_and_no_take_their_commonest_letter_case(read):
    assert read(file_of(["Yes", "yes", "Yes", "NO"])).values["x"] == ["Yes", "Yes", "Yes", "NO"]


@pytest.mark.parametrize(
    ("distinct", "copies", "strays", "kind"),
    [(38, 1, 2, "number"), (37, 1, 2, "category"), (21, 5, 1, "number"), (20, 5, 1, "category")],
)
def test_a_few_words_among_many_numbers_become_missing(read, distinct, copies, strays, kind):
    found = read(file_of([*range(distinct)] * copies + ["ask Ann"] * strays))

    assert found.columns["x"].type == kind
    assert found.columns["x"].missing == (strays if kind == "number" else 0)
    assert "ask Ann" in found.notes


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b;c\n1.234;1,234;0,5\n7;8;9\n").values == {"a": [1234, 7], "b": [1.234, 8], "c": [0.5, 9]}
    assert read("a;b\n1,234;0.5\n7;8\n").values["a"] == [1234, 7]


def test_a_point_is_in_doubt_only_between_semicolons(read, refuse):
    cells = ["1.234", "45.000"]

    assert "decimal=" in refuse(file_of(cells)).detail
    assert read(file_of(cells, delimiter=",")).values["x"] == [1.234, 45]


def test_a_comma_that_nothing_settles_needs_the_option(read, refuse):
    cells = ["1,234", "12,500"]

    assert '"1,234"' in refuse(file_of(cells)).detail
    assert read(file_of(cells), decimal=",").values["x"] == [1.234, 12.5]
    assert read(file_of(cells, delimiter=",")).values["x"] == [1234, 12500]


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2024-01-31",
            "2024/1/31",
            "31/01/2024",
            "1/31/24",
            "31.01.2024",
            "31-Jan-24",
            "Wed, January 31, 2024",
            "January 31st, 2024",
            "31st Jan 2024",
        ),
        *("2024年1月31日", "1/31/2024 12:00:00 AM", "2024-01-31T02:00:00+02:00", "2024-01-31 00:00:00.000Z"),
    ],
)
def test_dates(read, cell):
    found = read(file_of([cell, ""]))

    assert found.values["x"] == [datetime(2024, 1, 31), None]
    assert (found.columns["x"].type, found.columns["x"].min) == ("date", "2024-01-31")


def test_day_and_month_are_never_guessed(read, refuse):
    ambiguous = file_of(["01/02/2024", "03/04/2024"])

    assert "day_first=" in refuse(ambiguous).detail
    assert "day_first=" in refuse(file_of(["13/02/2024", "02/13/2024"])).detail
    assert read(ambiguous, day_first=False).values["x"][0] == datetime(2024, 1, 2)
    assert read(file_of(["01/02/2024", "13/04/2024"])).values["x"][0] == datetime(2024, 2, 1)


def test_a_day_that_does_not_exist_is_no_date(read):
    assert read(file_of(["2023-02-28", "2023-02-30"])).columns["x"].type == "category"
