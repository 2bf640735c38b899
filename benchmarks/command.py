"""`foldwise run` from a cold start to its exit, beside a script that does the same cross-validation."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.uploads import seconds
from foldwise.catalog.classifiers import CLASSIFIERS
from tests.harness.defaults import FIVE_MODELS
from tests.harness.stacks import FOLDWISE, Embedded, environment

_FIVE = {"datasets": ["table"], "models": FIVE_MODELS, "splits": ["kfold"], "metric": "f1_macro"}
_CASES = (
    ("Five models", 500, _FIVE),
    ("Five models", 15_000, _FIVE),
    ("Default spec", 500, {"datasets": ["table"]}),
)
_SCRIPT = """
import importlib, json, sys
import pandas as pd
from sklearn import model_selection, pipeline, preprocessing

file, work, jobs = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
x = pd.read_csv(file)
y = x.pop("target")
folds = model_selection.RepeatedStratifiedKFold(n_splits=work["folds"], n_repeats=work["repeats"], random_state=42)
for module, _, name in work["estimators"]:
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), getattr(importlib.import_module(module), name)())
    scores = model_selection.cross_validate(
        steps, x, y, cv=folds, scoring=work["metric"], return_train_score=True, n_jobs=jobs
    )
    print(scores["test_score"].mean())
"""


def _seconds(*command, times=3):
    def run():
        subprocess.run(command, env=environment(), check=True, capture_output=True)

    return statistics.median(seconds(run) for _ in range(times))


def _describe_work(command):
    """The models, folds and metric that the command chooses, as the script's argument."""
    printed = subprocess.run([*command, "--json"], env=environment(), check=True, capture_output=True).stdout
    spec = json.loads(printed)["experiment"]["spec"]
    (split,) = spec["splits"]
    kinds = [model["kind"] for model in spec["models"] if model["kind"] in CLASSIFIERS]
    estimators = [CLASSIFIERS[kind].estimator.rpartition(".") for kind in kinds]
    return json.dumps({"estimators": estimators, "metric": spec["metric"]} | split)


def report():
    print(f"foldwise --help: {_seconds(FOLDWISE, '--help'):.2f} s")
    print("| Work | Rows | Own service, s | With --url, s | Script, s |\n| --- | --- | --- | --- | --- |")
    for title, rows, spec in _CASES:
        with tempfile.TemporaryDirectory() as folder:
            spec_file, file, data = (Path(folder, name) for name in ("spec.json", "table.csv", "data"))
            spec_file.write_text(json.dumps(spec))
            x, y = make_classification(rows, 20, n_informative=8, flip_y=0.1, random_state=0)
            pd.DataFrame(x.round(4)).add_prefix("x").assign(target=y).to_csv(file, index=False)
            command = (FOLDWISE, "run", spec_file, "--data", f"table={file}")
            work, times = _describe_work(command), 3 if rows < 1000 else 1
            script = min(
                _seconds(sys.executable, "-c", _SCRIPT, file, work, jobs, times=times) for jobs in ("1", "-1")
            )
            own = _seconds(*command, times=times)
            data.mkdir()
            with Embedded(data) as stack:
                # Once, since a second run would reuse the first.
                served = _seconds(*command, "--url", stack.url, times=1)
            print(f"| {title} | {rows:,} | {own:.2f} | {served:.2f} | {script:.2f} |", flush=True)
