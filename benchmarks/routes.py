"""Every route, on jobs that are extreme in one direction each, at a size and at ten times that size.

`python -m benchmarks.routes [SHAPE]...` lists each route that takes a noticeable time. A route whose time
grows much more than ten times is at fault.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.uploads import sampling
from tests.harness.processes import still_running
from tests.harness.stacks import Embedded

_NOTICEABLE_SECONDS = 0.25
_CHEAP = {"models": ["naive_bayes", "lda"], "splits": [{"kind": "kfold", "folds": 3}]}
_FILES = ("predictions.csv", "predictions.parquet", "predictions.csv?wrong=true", "predictions?wrong=true")
_SERVICE = ("/v1/datasets", "/v1/experiments", "/v1/catalog", "/metrics", "/readyz", "/", "/openapi.json")


def _table(rows, columns=8, classes=2):
    random = np.random.default_rng(0)
    y = np.arange(rows) % classes
    x = random.normal(size=(rows, columns)) + random.normal(size=(classes, columns))[y] / columns**0.5
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(target=pd.Series(y).map("c{}".format))


def _rows(rows):
    table = _table(rows).assign(
        key=lambda frame: frame.index.map("k{}".format), region=lambda frame: frame.index % 7
    )
    return table, {"id_column": "key", "categorical": ["region"], "segments": ["region"]}, _CHEAP


def _groups(groups):
    return (
        _table(groups * 3).assign(person=lambda frame: frame.index // 3),
        {"group": "person"},
        {**_CHEAP, "splits": ["kfold"]},
    )


def _models(count):
    sweep = {"kind": "knn", "sweep": {"n_neighbors": {"from": 1, "to": count}}}
    return _table(2_000), {}, {"models": [sweep], "splits": ["holdout", "kfold"]}


def _candidates(count):
    grid = {
        "n_neighbors": {"from": 1, "to": count // 10},
        "weights": ["uniform", "distance"],
        "p": [1, 2, 3, 4, 5],
    }
    return _table(2_000, 3), {}, _CHEAP | {"models": [{"kind": "knn", "tune": grid}], "train_scores": False}


# The larger size, and what makes a table, its entry in the spec and the rest of the spec.
SHAPES = {
    "rows": (3_000_000, _rows),
    "columns": (
        45_000,
        lambda columns: (_table(200, columns), {}, _CHEAP | {"models": ["naive_bayes", "knn"]}),
    ),
    "classes": (500, lambda classes: (_table(30 * classes, classes=classes), {}, _CHEAP)),
    "groups": (100_000, _groups),
    "folds": (
        10_000,
        lambda rows: (_table(rows, 2), {}, {"models": ["naive_bayes"], "splits": ["leave_one_out"]}),
    ),
    "models": (490, _models),
    "candidates": (5_000, _candidates),
}


class Clock(dict):
    """Seconds by route."""

    def time(self, name, call, *arguments):
        started = time.perf_counter()
        result = call(*arguments)
        self[name] = time.perf_counter() - started
        return result


def _download(client, url, spec=None):
    with client.stream("POST" if spec else "GET", url, json=spec, timeout=None) as response:
        for _ in response.raise_for_status().iter_raw():
            pass


def _walk(client, table, entry, spec):
    clock = Clock()
    dataset = clock.time("upload", client.upload, table.to_csv(index=False).encode())["id"]
    spec = spec | {"datasets": [{"id": dataset} | entry]}
    clock.time("plan", client.plan, spec)
    experiment = clock.time("submit", client.submit, spec)
    clock.time("run", experiment.wait)
    own = [name for name in experiment["links"] if name != "self"]
    files = [f"{name}.csv" for name in own if "." not in name and name != "predictions"]
    urls = {name: f"{experiment.url}/{name}" for name in (*own, *files, *_FILES)}
    urls |= {f"dataset{end}": f"/v1/datasets/{dataset}{end}" for end in ("", "/rows", ".parquet")}
    urls["two experiments"] = (
        f"/v1/comparisons?experiment={experiment['id']}&other_experiment={experiment['id']}"
    )
    # Those of leave-one-out are past the limit.
    if spec["splits"] != ["leave_one_out"]:
        clock.time("planned folds", _download, client, "/v1/plans/folds.parquet", spec)
    for name, url in (urls | {"experiment": experiment.url} | {path: path for path in _SERVICE}).items():
        clock.time(name, _download, client, url)
    clock.time("delete", lambda: client.delete(experiment.url).raise_for_status())
    clock.time("delete dataset", lambda: client.delete(f"/v1/datasets/{dataset}").raise_for_status())
    return clock


def _report_shape(stack, name):
    size, make = SHAPES[name]
    small = _walk(stack.client, *make(size // 10))
    api = [process for process in stack.family() if process.pid == stack.api.popen.pid]
    with sampling(lambda: max(process.memory_info().rss for process in still_running(api))) as sizes:
        large = _walk(stack.client, *make(size))
    print(f"{size // 10:,} → {size:,} {name}; the API process peaks at {max(sizes) / 1e6:.0f} MB")
    for route in sorted(large, key=large.get, reverse=True):
        if large[route] >= _NOTICEABLE_SECONDS:
            print(f"  {route}: {small[route]:.2f} → {large[route]:.2f} s", flush=True)


def report(names=SHAPES):
    for name in names:
        with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as stack:
            stack.client.timeout = None
            _walk(stack.client, _table(100), {}, _CHEAP)
            _report_shape(stack, name)


if __name__ == "__main__":
    report(sys.argv[1:] or SHAPES)
