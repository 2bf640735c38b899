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
from tests.harness.defaults import FIVE_MODELS
from tests.harness.stacks import FOLDWISE, Embedded, environment

_SPEC = {"datasets": ["table"], "models": FIVE_MODELS, "splits": ["kfold"], "metric": "f1_macro"}
_SCRIPT = """
import sys
import pandas as pd
from sklearn import linear_model, model_selection, naive_bayes, neighbors, pipeline, preprocessing, svm, tree

x = pd.read_csv(sys.argv[1])
y = x.pop("target")
for model in (
    tree.DecisionTreeClassifier(), svm.SVC(), neighbors.KNeighborsClassifier(),
    linear_model.LogisticRegression(), naive_bayes.GaussianNB(),
):
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), model)
    folds = model_selection.StratifiedKFold(10, shuffle=True, random_state=42)
    scores = model_selection.cross_validate(
        steps, x, y, cv=folds, scoring="f1_macro", return_train_score=True, n_jobs=int(sys.argv[2])
    )
    print(scores["test_score"].mean())
"""


def _seconds(*command, times=3):
    def run():
        subprocess.run(command, env=environment(), check=True, capture_output=True)

    return statistics.median(seconds(run) for _ in range(times))


def report():
    print(f"foldwise --help: {_seconds(FOLDWISE, '--help'):.2f} s")
    print("| Rows | Own service, s | With --url, s | Script, s |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        (spec := Path(folder, "spec.json")).write_text(json.dumps(_SPEC))
        for rows in (500, 15_000):
            x, y = make_classification(rows, 20, n_informative=8, flip_y=0.1, random_state=0)
            file = Path(folder, f"{rows}.csv")
            pd.DataFrame(x.round(4)).add_prefix("x").assign(target=y).to_csv(file, index=False)
            times = 3 if rows < 1000 else 1
            script = min(
                _seconds(sys.executable, "-c", _SCRIPT, file, jobs, times=times) for jobs in ("1", "-1")
            )
            command = (FOLDWISE, "run", spec, "--data", f"table={file}")
            own = _seconds(*command, times=times)
            (data := Path(folder, str(rows))).mkdir()
            with Embedded(data) as stack:
                # Once, since a second run would reuse the first.
                served = _seconds(*command, "--url", stack.url, times=1)
            print(f"| {rows:,} | {own:.2f} | {served:.2f} | {script:.2f} |", flush=True)
