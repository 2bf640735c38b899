"""Times uploads, stored and profiled, beside pandas.read_csv.

From the repository's root: FOLDWISE_TEST_DATA=FOLDER python -m benchmarks.uploads
"""

import os
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from tests.harness.client import Client, checked
from tests.harness.processes import resident_bytes
from tests.harness.stacks import Embedded

RUNS = 7
WIDE_FILES = ("colon.csv", "colon.mat", "leukemia.arff", "tr23.wc.arff")
SHAPES = {"rows": [(100_000, 20), (1_000_000, 20)], "columns": [(100, 4_000), (100, 40_000)]}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def upload(api: Client, path: Path) -> float:
    """The dataset is deleted afterwards, so that the next upload of it is stored anew."""
    start = time.perf_counter()
    response = api.post("/v1/datasets", content=path.read_bytes())
    elapsed = time.perf_counter() - start
    api.delete(f"/v1/datasets/{checked(response, 201)['id']}").raise_for_status()
    return elapsed


@contextmanager
def sampling(measure: Callable[[], float]) -> Iterator[list[float]]:
    samples, done = [measure()], threading.Event()

    def sample() -> None:
        while not done.wait(0.01):
            samples.append(measure())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()


def against_pandas(api: Client, path: Path) -> None:
    # The first calls load libraries, on both sides.
    first = upload(api, path)
    pd.read_csv(path)
    pairs = [(upload(api, path), seconds(lambda: pd.read_csv(path))) for _ in range(RUNS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(f"{path.name}: {ours:.2f} s, pandas {theirs:.2f} s, ratio {ours / theirs:.2f}")
    print(f"  the service's first upload: {first:.2f} s, ratio {first / theirs:.2f}")


def peak_memory(stack: Embedded, path: Path) -> None:
    """Of the process that grows most, whole, and as growth of the service over its idle size."""
    sizes = {process: [size] for process, size in resident_bytes(stack.family()).items()}

    def total() -> float:
        for process, size in resident_bytes(sizes).items():
            sizes[process].append(size)
        return sum(seen[-1] for seen in sizes.values())

    with sampling(total) as totals:
        upload(stack.client, path)
    reader = max(max(sizes.values(), key=lambda seen: max(seen) - seen[0]))
    table = pd.read_csv(path).size * 8
    print(f"  the table in float64: {table / 1e6:.0f} MB")
    for what, size in (
        ("the reading process at its peak", reader),
        ("growth of the service", max(totals) - totals[0]),
    ):
        print(f"  {what}: {size / 1e6:.0f} MB, {size / table:.2f} times the table")


def latency(stack: Embedded, path: Path) -> None:
    def ask() -> float:
        return seconds(lambda: checked(other.get("/v1/datasets/iris")))

    with Client(stack.url) as other, sampling(ask) as waits:
        upload(stack.client, path)
    median, longest = 1000 * statistics.median(waits), 1000 * max(waits)
    print(f"  {len(waits)} other requests meanwhile: median {median:.0f} ms, longest {longest:.0f} ms")


def scaling(api: Client, folder: Path) -> None:
    path = folder / "random.csv"
    for dimension, shapes in SHAPES.items():
        times = []
        for shape in shapes:
            values = np.random.default_rng(0).integers(0, 100_000, shape) / 100
            pd.DataFrame(values).add_prefix("x").to_csv(path, index=False)
            times.append(statistics.median(upload(api, path) for _ in range(3)))
            print(f"{shape[0]:,} × {shape[1]:,}: {times[-1]:.2f} s")
        print(f"  ten times the {dimension}: {times[1] / times[0]:.1f} times as long")


def main() -> None:
    data = Path(os.environ["FOLDWISE_TEST_DATA"])
    covertype = data / "covertype.csv.gz"
    with tempfile.TemporaryDirectory() as fresh, Embedded(Path(fresh)) as stack:
        against_pandas(stack.client, covertype)
        peak_memory(stack, covertype)
        latency(stack, covertype)
        for name in WIDE_FILES:
            print(f"{name}: {statistics.median(upload(stack.client, data / name) for _ in range(3)):.2f} s")
        scaling(stack.client, Path(fresh))


if __name__ == "__main__":
    main()
