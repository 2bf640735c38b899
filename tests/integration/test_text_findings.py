"""Findings read free text: a note written after the outcome is a leak, and honest prose is not."""

import numpy as np
import pandas as pd
import pytest

WORDS = np.array(
    [first + last for first in "bcdfghklmnprstvwz" for last in ("ale", "ind", "oor", "ush", "ent", "ack")]
)


def write(random, chances=None):
    return " ".join(random.choice(WORDS, 12, p=chances))


def table(rows=400, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    y = np.where(x + random.normal(size=rows) > 0.5, "left", "stayed")
    return pd.DataFrame({"x": x, "note": [write(random) for _ in range(rows)], "y": y})


def spec_of(client, data, **dataset):
    entry = {"id": client.upload(data)["id"], "target": "y", "text": ["note"], **dataset}
    return {"datasets": [entry], "models": ["knn"], "splits": None, "metric": None}


def only(code, plan):
    return [finding for finding in plan["findings"] if finding["code"] == code]


def ending(data, phrases):
    return data.note + np.where(data.y == "left", np.resize(phrases, len(data)), "")


NOTES = {
    "one word": (lambda data: ending(data, [" Cancelled."]), 'by words such as "cancelled",'),
    "several words": (
        lambda data: ending(data, [" cancelled", " refunded", " moved", " quit"]),
        "by words such as",
    ),
    "unspaced": (lambda data: ending(data, ["退"]), 'by words such as "退",'),
    "filled in": (lambda data: data.note.where(data.y == "left"), "by whether it is filled in"),
}


@pytest.mark.parametrize(("note", "clue"), NOTES.values(), ids=NOTES)
def test_a_note_written_afterwards_is_a_leak(local, note, clue):
    [found] = only("target_leak", local.plan(spec_of(local, table().assign(note=note))))
    assert (found["evidence"]["column"], found["severity"]) == ("note", "critical")
    assert clue in found["message"]


@pytest.mark.parametrize(
    "form", ["{note}, sold for ${y:,.0f}.", "Got {y:.2f} on day 3: {note}", "7 {note} {y:.0f} at 9"]
)
def test_a_note_that_quotes_the_amount_is_a_leak(local, form):
    data = table().assign(
        y=lambda data: np.exp(11 + data.x + np.random.default_rng(1).normal(size=len(data)))
    )
    assert only("target_leak", local.plan(spec_of(local, data))) == []
    data["note"] = [form.format(**row) for row in data.to_dict("records")]
    assert [each["evidence"]["column"] for each in only("target_leak", local.plan(spec_of(local, data)))] == [
        "note"
    ]


def test_prose_that_predicts_by_many_words_is_no_leak(local):
    data, random = table(), np.random.default_rng(2)
    leaning = np.where(np.arange(len(WORDS)) % 2, 1.6, 0.4) / len(WORDS)
    data["note"] = [write(random, leaning if y == "left" else leaning[::-1]) for y in data.y]
    spec = spec_of(local, data) | {
        "models": ["logistic_regression"],
        "splits": ["holdout"],
        "metric": "roc_auc",
    }
    experiment = local.run(spec)
    assert experiment.table("summary", model="logistic_regression")[0]["test"]["roc_auc"]["value"] > 0.95
    assert only("target_leak", {"findings": experiment.table("findings")}) == []


def test_rows_that_differ_only_in_their_text_are_no_duplicates(local):
    plan = local.plan(spec_of(local, table().assign(x=lambda data: data.x > 0)))
    assert only("duplicate_rows", plan) + only("dependent_rows", plan) == []


@pytest.mark.parametrize("columns", [["note", "y"], ["x", "note", "y"]])
def test_copies_of_a_text_stay_on_one_side(local, columns):
    data = table().assign(x=lambda data: np.arange(len(data)) % 2)[columns]
    assert local.plan(spec_of(local, data))["spec"]["datasets"][0]["group"] is None
    plan = local.plan(spec_of(local, pd.concat([data, data[:150]])))
    assert plan["spec"]["datasets"][0]["group"]["copies"]


def test_new_texts_in_a_test_file_are_no_drift_but_missing_ones_are(local):
    def find_kinds(test):
        plan = local.plan(spec_of(local, table(), test={"id": local.upload(test)["id"]}))
        return [each["evidence"]["kind"] for each in only("test_file_differs", plan)]

    other = table(seed=1)
    assert find_kinds(other.assign(note="zz " + other.note)) == []
    assert find_kinds(other.assign(note=other.note.where(other.x > 0))) == ["missing"]
