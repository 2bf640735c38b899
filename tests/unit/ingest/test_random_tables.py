"""Random tables, written in random dialects, come back as they were."""

import gzip
import io
import json
import os
import random
import zipfile
from dataclasses import dataclass
from datetime import datetime, timedelta

import openpyxl
import pytest

SEEDS = range(int(os.environ.get("FOLDWISE_TEST_ROUNDS", 300)))
WORDS = {
    "cp1252": ["café au lait", "Köln", "São Paulo", "naïve", "München", "Málaga"],
    "gbk": ["青绿", "乌黑", "浅白", "清晰", "模糊", "北京"],
    "plain": ["red", "New York", "a,b", "x;y", 'say "hi"', "None", "it's", "3+", "p|q", "two\nlines"],
}
NAMES = ["age", "net weight", "Income", "score, total", "city", "ratio", "x1", "Seen At", "kind", "flag"]


def random_table(rng, script):
    rows = rng.choice([8, 12, 40, 400])
    labels = rng.sample(WORDS["plain"], 3) if script == "plain" else WORDS[script][:4]
    makers = {
        "integer": lambda: rng.randint(-50, 90_000),
        "long": lambda: rng.randint(2**60, 2**62),
        "float": lambda: rng.randint(-9_000, 900_000) + rng.choice([0.5, 0.25, 0.0625]),
        "category": lambda: rng.choice(labels),
        "truth": lambda: rng.random() < 0.5,
        # Past the twelfth, so that day and month cannot be mistaken for each other.
        "date": lambda: (
            datetime(rng.randint(1990, 2030), rng.randint(1, 12), 13) + timedelta(rng.randint(0, 15))
        ),
    }
    kinds = ["float", *rng.choices(list(makers), k=rng.randint(0, 6))]
    rng.shuffle(kinds)
    table = {}
    for name, kind in zip(rng.sample(NAMES, len(kinds)), kinds, strict=True):
        gaps = rng.sample(range(rows), rng.choice([0, 0, rows // 8]))
        table[name] = [None if row in gaps else makers[kind]() for row in range(rows)]
    table["outcome"] = [labels[row % 2] for row in range(rows)]
    return table


def as_stored(table):
    return {
        name: [str(value).lower() if isinstance(value, bool) else value for value in values]
        for name, values in table.items()
    }


@dataclass
class Style:
    delimiter: str
    decimal: str
    thousands: str
    quote_all: bool
    padding: str
    gap: str
    date: str
    truth: type

    @classmethod
    def random(cls, rng):
        delimiter, decimal = rng.choice([",", ";", "\t", "|", " ", "   "]), rng.choice("..,")
        return cls(
            delimiter,
            decimal,
            thousands=rng.choice(["", "", "," if decimal == "." else ".", " ", "'"]),
            quote_all=rng.random() < 0.2,
            padding=rng.choice(["", "", " "]),
            gap=rng.choice(["?", "#N/A"] if " " in delimiter else ["", "", "?", "#N/A"]),
            date=rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d %H:%M"]),
            truth=rng.choice([str.upper, str.lower, str.title]),
        )

    def spell(self, value):
        if value is None:
            return self.gap
        if isinstance(value, bool):
            return self.truth(str(value))
        if isinstance(value, datetime):
            return value.strftime(self.date)
        if isinstance(value, str):
            return value
        return f"{value:,}".translate({ord(","): self.thousands, ord("."): self.decimal})

    def line(self, values):
        return self.delimiter.join(self.padding + self.quoted(self.spell(value)) for value in values)

    def quoted(self, text):
        needed = self.quote_all or any(mark in text for mark in (self.delimiter[0], '"', "\n"))
        return '"' + text.replace('"', '""') + '"' if needed else text


def as_delimited(table, has_header, rng):
    style = Style.random(rng)
    margin = [""] * rng.choice([0, 0, 1]) if " " not in style.delimiter else []
    rows = [list(table)] * has_header + list(zip(*table.values(), strict=True))
    lines = [style.line([*row, *margin]) for row in rows]
    if rng.random() < 0.3:
        lines.insert(rng.randint(2, len(lines)), rng.choice(["", "  ", style.delimiter * (len(table) - 1)]))
    above = rng.choice([[], [], ["Survey", ""], ["# made by a script", "# in May"]])
    if has_header and rng.random() < 0.2 and len(table) > 2:
        above = ["Results" + style.delimiter * (len(rows[0]) + len(margin) - 1)]
    return "\n".join(above + lines) + rng.choice(["", "\n", "\n\n"])


def packed(content, rng):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("table.csv", content)
    return rng.choice([content, content, gzip.compress(content), archive.getvalue()])


@pytest.mark.parametrize("seed", SEEDS)
def test_delimited_text(read, seed):
    rng = random.Random(seed)
    script = rng.choice(["plain", "plain", "cp1252", "gbk"])
    table, has_header = random_table(rng, script), rng.random() < 0.7
    text = as_delimited(table, has_header, rng).replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", *([script] * 3 if script != "plain" else [])])
    names = table if has_header else [f"column_{position + 1}" for position in range(len(table))]

    stored = read(packed(text.encode(encoding), rng)).values

    assert stored == dict(zip(names, as_stored(table).values(), strict=True)), text[:600]


@pytest.mark.parametrize("seed", SEEDS[::10])
def test_json_and_excel_give_the_digest_of_the_text(read, seed):
    rng = random.Random(seed)
    table = random_table(rng, "plain")
    # A spreadsheet's numbers are floats.
    table = {name: values for name, values in table.items() if not any(type(v) is int for v in values)}
    records = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [list(table), *(list(record.values()) for record in records)]:
        book.active.append(row)
    book.save(saved)
    files = [
        as_delimited(table, True, rng),
        json.dumps(records, default=str),
        "\n".join(json.dumps(record, default=str) for record in records),
        saved.getvalue(),
    ]

    readings = [read(content) for content in files]

    assert [reading.values for reading in readings] == [as_stored(table)] * len(files)
    assert len({reading.description.sha256 for reading in readings}) == 1
