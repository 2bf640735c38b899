"""Whole tables as files: time beside pandas writing the same rows, and memory at two sizes.

Then the reproduce.py of examples/covertype.json, which takes too long for the tests.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.uploads import sampling, seconds
from tests.harness.bare import BarePython, scores_of_script
from tests.harness.examples import example
from tests.harness.processes import resident_bytes
from tests.harness.stacks import Embedded

_ROWS = 100_000


def _download(client, url, file):
    with client.stream("GET", url) as response, file.open("wb") as copy:
        for piece in response.raise_for_status().iter_bytes():
            copy.write(piece)


def _measure(stack, url, file):
    """The seconds, and the peak size of the largest of the API's processes."""
    family = [process for process in stack.family() if process not in (*stack.workers(), *stack.fitters())]
    with sampling(lambda: max(resident_bytes(family).values())) as sizes:
        return seconds(lambda: _download(stack.client, url, file)), max(sizes)


def _report_size(stack, dataset, repeats):
    split = {"kind": "kfold", "folds": 2, "repeats": repeats}
    spec = {"datasets": [dataset], "splits": [split], "models": ["naive_bayes"], "baseline": False}
    url = f"{stack.client.run(spec | {'metrics': ['accuracy'], 'metric': 'accuracy'}).url}/predictions"
    exact = stack.folder / "table.parquet"
    # Untimed, so that the pool has loaded its libraries.
    for _ in range(2):
        _download(stack.client, f"{url}.parquet", exact)
    frame = pd.read_parquet(exact)
    assert len(frame) == _ROWS * repeats
    peers = {
        "csv": lambda: frame.to_csv(stack.folder / "peer"),
        "parquet": lambda: frame.to_parquet(stack.folder / "peer"),
    }
    for suffix, peer in peers.items():
        (ours, peak), theirs = _measure(stack, f"{url}.{suffix}", stack.folder / "table"), seconds(peer)
        print(
            f"{len(frame):,} predictions as {suffix}: {ours:.2f} s, pandas from memory {theirs:.2f} s, "
            f"ratio {ours / theirs:.1f}; the largest process peaks at {peak / 1e6:.0f} MB"
        )


def _report_script(stack, covertype):
    spec = example("covertype")
    spec["datasets"][0]["id"] = stack.client.upload(covertype, name="covertype")["id"]
    python = BarePython(stack.folder / "bare", "scikit-learn", "pyarrow")
    for printed, served in zip(*scores_of_script(stack.client.run(spec), python), strict=True):
        print(f"reproduce.py: {printed}; served: {served.split()[-1]}")


def report():
    x = np.random.default_rng(0).normal(size=(_ROWS, 2))
    table = pd.DataFrame({"x": x[:, 0], "y": np.where(x.sum(axis=1) > 0, "yes", "no")})
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=1) as stack:
        dataset = stack.client.upload(table)["id"]
        for repeats in (1, 10):
            _report_size(stack, dataset, repeats)
        if data := os.environ.get("FOLDWISE_TEST_DATA"):
            _report_script(stack, Path(data, "covertype.csv.gz"))
