"""A file as people keep it reads as the clean one, or raises a doubt."""

import io
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CASES = Path(__file__).parents[2] / "cases"
CLINIC = (CASES / "clinic.csv").read_text()
PRESSURES = [*range(60, 100)] * 2
VOWELS = ["hid", "hId", "hEd", "hAd", "hYd", "had", "hOd", "hod", "hUd", "hud", "hed"]


@pytest.fixture
def column(read):
    """Reads cells as one column of a CSV file. Gives its values, its corrections and its doubts."""

    def column(cells, name="x", **options):
        found = read(f"{name},y\n" + "".join(f'"{cell}",a\n' for cell in cells), header=True, **options)
        notes = found.columns[name].notes
        plain, doubts = (" ".join(n.text for n in notes if n.is_doubt == kind) for kind in (False, True))
        return found.values[name], plain, doubts

    return column


def case(name):
    return (CASES / name).read_text()


def as_parquet(**columns):
    saved = io.BytesIO()
    pq.write_table(pa.table(columns), saved)
    return saved.getvalue()


@pytest.mark.parametrize("name", ["clinic_orange.tab", "clinic_two_sites.csv", "clinic_mixed_case.csv"])
def test_a_kept_file_has_the_digest_of_the_clean_one(read, name):
    found = read(case(name))

    assert found.description.sha256 == read(CLINIC).description.sha256
    assert not [note for column in found.columns.values() for note in column.notes if note.is_doubt]


def test_the_clean_file_has_no_note(read):
    assert read(CLINIC).notes == ""


def test_a_code_reads_as_a_blank_does(read):
    coded = case("clinic_missing_code.csv")

    assert read(coded).description.sha256 == read(coded.replace("-999", "")).description.sha256
    assert "-999 was read as missing, in 19 cells" in read(coded).notes


def test_a_value_below_the_detection_limit_is_the_limit(read):
    clean = read(CLINIC).values

    assert read(case("clinic_detection_limit.csv")).values == clean | {
        "marker": [max(value, 0.6) for value in clean["marker"]]
    }


def test_as_written_turns_each_correction_off(read, column):
    def kept(name):
        return read(case(name), as_written=True)

    assert kept("clinic_mixed_case.csv").columns["y"].distinct == 4
    assert kept("clinic_missing_code.csv").columns["glucose"].min == -999
    assert "<0.6" in kept("clinic_detection_limit.csv").values["marker"]
    assert "West site" in kept("clinic_two_sites.csv").values["visits"]
    assert column(["1.5 kg", "2 kg"], as_written=True)[0] == ["1.5 kg", "2 kg"]
    assert column(["1.1", "1.10"], name="id", as_written=True)[0] == [1.1, 1.1]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (PRESSURES, [-999]),
        (PRESSURES, [-9999, -999]),
        ([-3.5, 0.25, 12.5], [-99.9]),
        ([*range(0, 900_000, 9_001)], [-999] * 3),
    ],
)
def test_plain_codes_become_gaps_in_any_format(read, column, values, codes):
    expected = values + [None] * len(codes)

    assert column(values + codes)[::2] == (expected, "")
    assert read(as_parquet(x=values + codes, y=["a"] * len(expected))).values["x"] == expected


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (PRESSURES, 0),
        (PRESSURES, -1),
        (PRESSURES, 999),
        ([1, 2, 3, 4, 5], 99),
        ([0, 1], -9),
        ([0, 1], -999),
        ([*range(26)], -999),
    ],
)
def test_a_likely_code_is_kept_and_doubted(column, values, code):
    stored, _, doubts = column(values * 3 + [code] * 3)

    assert stored == values * 3 + [code] * 3
    assert f'"missing_values": {{"x": [{code}]}}' in doubts


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(0, 900, 9)], [-99, -99]),
        ([*range(-30, 40)], [-99]),
        (PRESSURES, [-999, -998]),
        ([1, 2, 3, 4, 5] * 3, [97, 98, 99]),
        ([-9.99, 4.99, 9.99, 19.99], [-99.99]),
    ],
)
def test_a_rare_code_a_family_of_codes_and_a_refund_are_kept_and_doubted(column, values, codes):
    stored, _, doubts = column(values + codes)

    assert stored == values + codes
    assert f'"missing_values": {{"x": {sorted(set(codes))}}}' in doubts


@pytest.mark.parametrize(
    "values",
    [
        [-1, 1] * 20,
        [*range(-99, -60)],
        [97, 98, 99] * 5,
        [-99, *range(18, 731, 9)],
        [-1, 0, 1, 2] * 20,
        [*range(-99, 100)],
        [*range(1, 100), 99, 99],
        [0] * 90 + [*range(1_500, 2_500, 50)],
        [0] * 90 + [*range(100, 42_000, 500)] + [99_999] * 5,
    ],
)
def test_ordinary_numbers_get_no_note(column, values):
    assert column(values) == (values, "", "")


@pytest.mark.parametrize("seed", range(20))
def test_random_counts_and_amounts_get_no_note(column, seed):
    rng = random.Random(seed)
    draw = rng.choice(
        [
            lambda: sum(rng.random() < 0.1 for _ in range(60)),
            lambda: round(rng.lognormvariate(4, 1), 2) * (rng.random() < 0.85),
            lambda: round(rng.gauss(0, 40)),
        ]
    )
    values = [draw() for _ in range(300)]

    assert column(values) == (values, "", "")


def test_a_declared_target_keeps_every_class(read):
    labels = [*PRESSURES, -999]

    found = read("x,c#y\n" + "".join(f"1,{label}\n" for label in labels))

    assert (found.values["y"], found.columns["y"].notes) == (labels, [])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0.5", "about 0.7", "1.2"], [0.5, 0.7, 1.2]),
        (["3", "~4", "Ca. 5"], [3, 4, 5]),
        (["< 0,6", "1,5", "≥20"], [0.6, 1.5, 20]),
        (["70 kg", "82 kg", "NA"], [70, 82, None]),
        (["1.6L", "2L"], [1.6, 2]),
        (["36.6°C", "-2°C"], [36.6, -2]),
        (["<0.6 mg/dL", "1.5 mg/dL"], [0.6, 1.5]),
        (["21.5 kg/m²", "30 kg/m²"], [21.5, 30]),
    ],
)
def test_words_around_a_measurement_are_taken_off(column, cells, values):
    stored, corrections, doubts = column(cells)

    assert (stored, doubts) == (values, "")
    assert "as_written=true" in corrections


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", ">2"],
        ["<=50", ">50"],
        ["<5", "5-10", ">10"],
        ["2D", "3D"],
        ["2144", *(f"CA {number}" for number in range(2140, 2170))],
        ["1st", "2nd", "3rd"],
        [f"{number:03}A" for number in range(1, 30)],
    ],
)
def test_labels_with_digits_stay_labels(column, cells):
    assert column(cells)[::2] == (cells, "")


@pytest.mark.parametrize(
    "cells",
    [
        ["<0.5", "0.5", ">0.5"],
        ["<=0.25", "0.5", "1", "2", "4", ">4"],
        [f"{row}A" for row in range(1, 30)],
    ],
)
def test_a_scale_and_codes_with_a_capital_are_not_made_numbers(column, cells):
    assert column(cells)[0] == cells


@pytest.mark.parametrize(
    ("cells", "seen"),
    [
        (["1.5 kg", "3.5 lb"], '"kg", "lb"'),
        (["1.5", "2.5", "3 m"], '"m"'),
        ([f"{row}A" for row in range(1, 30)], '"A"'),
        (["<=0.25", "0.5", "1", "2", "4", ">4"], '">4"'),
        (["0.5", "0.7", "ask Ann"], "ask Ann"),
        ([*range(30), *["ND"] * 40], "ND"),
        ([*range(60), "ask Ann"], "became missing"),
        (["1,234", "12,500"], "thousands"),
        (["7%", "15", "12.5%"], "lack their sign"),
        (["1.1", "1.10", "2.1"], "one number"),
        (["1.1", "1.2", "1.10"] * 3, "one number"),
    ],
)
def test_a_guess_is_a_doubt(column, cells, seen):
    assert seen in column(cells)[2]


def test_a_comma_that_the_column_proves_is_no_doubt(column):
    assert column(["1,234.5", "12,500"])[::2] == ([1234.5, 12500], "")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["New York", "New York", "new york", "NEW YORK", "Köln"], ["New York"] * 4 + ["Köln"]),
        (["M", "M", "m", "F"], ["M", "M", "M", "F"]),
        (["no", "no", "No", "maybe"], ["no", "no", "no", "maybe"]),
    ],
)
def test_slips_of_case_take_the_commonest_spelling(column, cells, labels):
    assert column(cells)[::2] == (labels, "")


@pytest.mark.parametrize("cells", [VOWELS, ["AA", "Aa", "aa"], list("abcABC"), ["AABB", "AaBb", "aabb", "x"]])
def test_case_that_may_carry_meaning_is_kept_and_doubted(column, cells):
    stored, _, doubts = column(cells)

    assert stored == cells
    assert "look alike" in doubts


@pytest.mark.parametrize("labels", [["Ill", "ill", "Well"], ["TRUE", "true", "false"], ["?", "a", "b"]])
def test_declared_labels_are_never_joined(read, labels):
    found = read(as_parquet(x=pa.array(labels).dictionary_encode(), y=[1, 2, 3]))

    assert (found.values["x"], found.notes) == (labels, "")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", ["1.1", "1.10", "2"]),
        ("Section", ["1.1", "1.10", "2"]),
        ("sampleID", ["1.1", " 1.10", "NA"]),
        ("plot", [f"{field}.{plot}" for field in (1, 2) for plot in range(1, 11)] * 3),
    ],
)
def test_ids_that_look_like_decimals_stay_apart(column, name, cells):
    assert column(cells, name)[0] == [None if cell == "NA" else cell.strip() for cell in cells]


@pytest.mark.parametrize(
    "cells", [["1.1", "1.10", "2.35", "1.1"], [f"{tenth / 10}" for tenth in range(10, 21)] + ["1.10"]]
)
@pytest.mark.parametrize("name", ["item_weight", "price per item", "cross_section"])
def test_a_measurement_typed_in_two_ways_stays_a_number(column, name, cells):
    assert column(cells, name) == (list(map(float, cells)), "", "")


def test_gbk_with_few_characters_gets_a_note_that_names_the_option(read):
    content = ("x,y\n" + "1,是\n2,否\n" * 10).encode("gbk")

    assert "encoding=" in read(content).notes
    assert read(content, encoding="gbk").values["y"][:2] == ["是", "否"]


@pytest.mark.parametrize(
    "between",
    ["West site", "\nWest site\n", ",,,,\n2024,,,,", "Total,1,2,3,\n\nWest site,,,,\nSpring,,,,"],
)
@pytest.mark.parametrize("footer", ["", "Source: the clinic\n"])
def test_stacked_tables_are_one(read, between, footer):
    header, *rows = CLINIC.splitlines()
    blocks = ["\n".join([between] * bool(at) + [header, *rows[at : at + 100]]) for at in (0, 100, 200)]

    assert read("\n".join(blocks) + "\n" + footer).values == read(CLINIC).values


@pytest.mark.parametrize(
    "between",
    [
        ",,,,\nWest site,,,,",
        "West\nVisits,Glucose,Marker,Age,Y",
        ",,,,\nSite:,West,,,\nvisits,glucose,marker,age,y",
    ],
)
def test_a_further_table_may_have_its_header_in_another_case_or_none(read, between):
    lines = CLINIC.splitlines()

    assert read("\n".join([*lines[:150], between, *lines[150:]])).values == read(CLINIC).values


def test_a_further_table_with_its_columns_in_another_order_is_refused(refuse):
    assert "Row 3 of the data" in refuse("a,b,c\n1,2,x\n3,4,x\nb,a,c\n6,7,x\n8,9,x\n").detail


def test_a_row_with_gaps_above_a_repeated_header_is_data(read):
    assert read("a,b,c\n1,2,x\n3,4,x\n5,,\na,b,c\n6,7,x\n8,9,x\n").values["a"] == [1, 3, 5, 6, 8]


def test_a_short_line_that_is_no_title_is_still_refused(refuse):
    assert "Line 3" in refuse("a,b,c\n1,2,x\noops\n3,4,x\nWest\na,b,c\n6,7,x\n8,9,x\n").detail
