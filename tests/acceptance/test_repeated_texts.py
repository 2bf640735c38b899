"""A text that stands on several rows does not let a model look up their class."""

import numpy as np
import pandas as pd
import pytest

from tests.harness.bare import BarePython, scores_of_script

SPEC = {"splits": None, "models": ["logistic_regression"]}


def notes(repeats):
    """Pure noise: each random sentence has a random class. Some rows have no note, and some a stock phrase."""
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdeilmnorstu"), 5)) for _ in range(800)]
    texts = [f"the {' '.join(random.choice(words, 8))} and it was" for _ in range(480 // repeats)]
    frame = pd.DataFrame({"note": texts, "y": random.choice(["a", "b"], len(texts))}).loc[
        np.repeat(range(len(texts)), repeats)
    ]
    others = pd.DataFrame(
        {"note": [None, "there is nothing to say"] * 25, "y": random.choice(["a", "b"], 50)}
    )
    return pd.concat([frame, others]).assign(noise=random.normal(size=530))


@pytest.mark.slow
def test_rows_that_share_a_text_stay_on_one_side_by_default(local, tmp_path):
    dataset = local.upload(notes(4))["id"]
    experiment = local.run({"datasets": [dataset]} | SPEC)
    [resolved] = experiment["spec"]["datasets"]
    assert (resolved["group"]["text"], resolved["features"]) == ("note", ["note", "noise"])
    assert experiment.summary()["logistic_regression"]["test"]["f1_macro"]["value"] < 0.62
    assert "same text" in experiment.report()
    short = local.run(experiment["spec"] | {"splits": [{"kind": "kfold", "folds": 2}]})
    printed, served = scores_of_script(short, BarePython(tmp_path, "scikit-learn", "pyarrow"))
    assert printed == served


def test_a_named_split_that_parts_them_is_critical_and_texts_that_differ_raise_nothing(local):
    for repeats, severities in ((4, ["critical"]), (1, [])):
        findings = local.plan({"datasets": [local.upload(notes(repeats))["id"]]})["findings"]
        assert [
            finding["severity"] for finding in findings if finding["code"] == "dependent_rows"
        ] == severities
