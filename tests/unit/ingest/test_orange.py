import io
from datetime import datetime

import openpyxl
import pytest

ROWS = ["007\t1\tAnn\t2024-01-31\t5\t1\tIll", "12\t2\tAnn\t2024-02-01\t6\t~\till"]
NAMES = "dose\tward\tnurse\tseen\tjunk\tbed\ty"
HEADERS = [
    f"{NAMES}\ncontinuous\tdiscrete\tstring\ttime\tc\tc\tdiscrete\n\t\t\t\tignore\tmeta\tclass",
    f"{NAMES}\nc\t1 2\ts\tt\t\t\tIll ill\nunit=mg\t\t\t\ti\tm\tc",
    "C#dose\tD#ward\tS#nurse\tT#seen\ti#junk\tmC#bed\tcD#y",
]


def as_workbook(text):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for line in text.splitlines():
        book.active.append(line.split("\t"))
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("save", [str, lambda text: text.replace("\t", ","), as_workbook])
def test_types_and_roles_are_believed(read, header, save):
    found = read(save("\n".join([header, *ROWS * 3])))

    assert {name: values[:2] for name, values in found.values.items()} == {
        "dose": [7, 12],
        "ward": ["1", "2"],
        "nurse": ["Ann", "Ann"],
        "seen": [datetime(2024, 1, 31), datetime(2024, 2, 1)],
        "bed": [1, None],
        "y": ["Ill", "ill"],
    }
    assert (found.description.rows, found.description.target) == (6, "y")
    assert [name for name, column in found.columns.items() if column.identifier] == ["nurse", "bed"]


@pytest.mark.parametrize(("flags", "target"), [("", None), ("\t\t", None), ("class", "a"), ("c\tc", "a")])
def test_the_line_of_flags_may_be_blank_or_short(read, flags, target):
    found = read(f"a\tb\tc\nd\td\td\n{flags}\n" + "x\t1\tu\ny\t2\tv\n" * 4)

    assert (found.description.rows, found.description.target) == (8, target)
    assert found.values["b"][:2] == ["1", "2"]
    assert bool(found.columns["b"].identifier) == (flags == "c\tc")


def test_data_and_names_that_resemble_the_header_stay(read):
    bases = read("first,second\n" + "c,t\nc,c\ng,a\n" * 4, header=True)

    assert (bases.description.rows, bases.description.target) == (12, None)
    assert list(read("C#minor,D#4,y\n1,2,a\n3,4,b\n").values) == ["C#minor", "D#4", "y"]
