"""The peak memory of a worker on 50,000 texts, beside that of a script that does the same."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.growth import read_peak
from tests.harness.stacks import Embedded

_TEXTS, _WORDS_IN_A_TEXT, _VOCABULARY = 50_000, 200, 100_000
_TARGET = 1.5
# For each kind, what follows TF-IDF in the script.
_LAST_STEPS = {
    "logistic_regression": "LogisticRegression(max_iter=1000)",
    "naive_bayes": "TruncatedSVD(100, random_state=42), GaussianNB()",
}
# It runs in an interpreter of its own, which loads nothing else.
_SCRIPT = r"""
import sys
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

threadpool_limits(1)
frame = pd.read_parquet(sys.argv[1])
model = make_pipeline(TfidfVectorizer(token_pattern=r"\w+", max_features=20_000, sublinear_tf=True), {steps})
folds = StratifiedKFold(3, shuffle=True, random_state=42)
print(cross_val_score(model, frame["review"], frame["target"], scoring="roc_auc", cv=folds).mean(), flush=True)
sys.stdin.read()
"""


def _make_reviews():
    """Words drawn by Zipf's law. In one class, a few of them are commoner."""
    random = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in random.choice([*"abcdefghijklmnop"], (_VOCABULARY, 5))])
    shares = 1 / np.arange(1, _VOCABULARY + 1)
    drawn = random.choice(_VOCABULARY, (_TEXTS, _WORDS_IN_A_TEXT), p=shares / shares.sum())
    target = random.integers(2, size=_TEXTS)
    drawn[target == 1, :2] = random.integers(20, 40, (target.sum(), 2))
    return pd.DataFrame({"review": [" ".join(words[row]) + "." for row in drawn], "target": target})


def _measure_ours(path, kind):
    spec = {
        "splits": [{"kind": "kfold", "folds": 3}],
        "models": [kind],
        "metric": "roc_auc",
        "baseline": False,
    }
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=1) as stack:
        dataset = {"id": stack.client.upload(path)["id"], "text": ["review"]}
        (row,) = stack.client.run(spec | {"datasets": [dataset]}).table("summary")
        return read_peak(stack.fitters()[0].pid), row["test"]["roc_auc"]["value"]


def _measure_script(path, steps):
    command = [sys.executable, "-c", _SCRIPT.format(steps=steps), path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as script:
        score = float(script.stdout.readline())
        return read_peak(script.pid), score


def report():
    if not Path("/proc/self/status").exists():
        print("Skipped: the peak of memory is read from /proc.")
        return
    with tempfile.TemporaryDirectory() as folder:
        _make_reviews().to_parquet(path := Path(folder, "reviews.parquet"))
        for kind, steps in _LAST_STEPS.items():
            (ours, our_score), (theirs, their_score) = _measure_ours(path, kind), _measure_script(path, steps)
            print(
                f"Peak memory on {_TEXTS:,} texts ({kind}): {ours / 1e6:.0f} MB, the script {theirs / 1e6:.0f} MB, "
                f"{ours / theirs:.2f}× (at most {_TARGET}×{'' if ours <= _TARGET * theirs else ', MISSED'}). "
                f"Same scores: {'yes' if abs(our_score - their_score) <= 1e-9 else 'NO'}.",
                flush=True,
            )
