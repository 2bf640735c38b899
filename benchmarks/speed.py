"""Times jobs from POST to summary, beside the peer, and checks that both gave the same scores."""

import contextlib
import os
import statistics
import struct
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from benchmarks import jobs, peer
from tests.harness.stacks import Embedded

# A job this short is run again, on both sides, and its best time counts.
_SHORT_SECONDS = 2.5
_RUNS_OF_SHORT = 3


@dataclass(frozen=True, order=True)
class Ours:
    seconds: float
    fit_seconds: float


@dataclass(frozen=True)
class Timing:
    ours: Ours
    peer: peer.Result
    same: bool

    @property
    def ratio(self):
        return self.peer.seconds / self.ours.seconds


@contextlib.contextmanager
def counting_stack():
    with tempfile.TemporaryDirectory() as folder:
        counters = Path(folder, "fit_seconds")
        counters.mkdir()
        counting = {"PYTHONPATH": str(Path(__file__).with_name("site")), "FIT_SECONDS_FOLDER": str(counters)}
        with mock.patch.dict(os.environ, counting):
            stack = Embedded(Path(folder), workers=peer.CORES)
        with stack:
            stack.client.run({"datasets": ["iris"]})
            yield stack


def time_ours(client, spec):
    started = time.perf_counter()
    experiment = client.run(spec)
    summary = experiment.table("summary")
    return time.perf_counter() - started, experiment, summary


def _time_and_count(stack, spec):
    def fit_seconds():
        return sum(
            struct.unpack("d", path.read_bytes())[0] for path in (stack.folder / "fit_seconds").iterdir()
        )

    before = fit_seconds()
    seconds, experiment, summary = time_ours(stack.client, spec)
    return Ours(seconds, fit_seconds() - before), experiment, summary


def time_job(stack, job):
    frame, entry = jobs.load(job.data, stack.client)
    ours, experiment, summary = _time_and_count(stack, job.spec_for(entry))
    theirs, values = peer.run(frame, experiment["spec"])
    for _ in range(_RUNS_OF_SHORT - 1 if theirs.seconds < _SHORT_SECONDS else 0):
        ours = min(ours, _time_and_count(stack, job.spec_for(entry))[0])
        theirs = min(theirs, peer.run(frame, experiment["spec"])[0], key=lambda result: result.seconds)
    return Timing(ours, theirs, all(_agrees(experiment, row, values) for row in summary))


def _agrees(experiment, row, values):
    score = row["test"][experiment["spec"]["metric"]]
    if row["model"] == "baseline" and score["basis"] == "pooled":
        return True  # It then takes its prior from all rows, which the peer's does not.
    ours = score["pooled" if row["split"] == "leave_one_out" else "mean"]
    # The peer tries 100 thresholds where we try all, and an SVM on a kernel matrix may differ in 1 label in 1,000.
    tolerance = (
        0.01 if experiment["spec"]["models"][0]["threshold"] else 1e-3 if row["model"] == "svm" else 1e-9
    )
    return abs(ours - values[row["split"], row["model"]]) <= tolerance


def _print_row(*cells):
    print("| " + " | ".join([*cells, *[""] * (7 - len(cells))]) + " |", flush=True)


def report(names):
    """Prints a table, and says whether all scores agreed."""
    _print_row("Work", "Foldwise, s", "Peer, s", "Ratio", "Against stock", "In fit", "Same scores")
    _print_row(*["---"] * 7)
    timings = {}
    with counting_stack() as stack:
        peer.warm_up()
        for name, job in ((name, jobs.JOBS[name]) for name in names):
            if not job.can_run:
                _print_row(job.title, "skipped: FOLDWISE_TEST_DATA is not set")
                continue
            timing = timings[name] = time_job(stack, job)
            _print_row(
                job.title,
                f"{timing.ours.seconds:.2f}",
                f"{timing.peer.seconds:.2f}",
                f"{timing.ratio:.2f}×",
                f"{timing.peer.stock_seconds / timing.ours.seconds:.2f}×",
                f"{timing.ours.fit_seconds / (peer.CORES * timing.ours.seconds):.0%}",
                "yes" if timing.same else "NO",
            )
    if timings.keys() >= jobs.SUITE.keys():
        _print_suite([timings[name] for name in jobs.SUITE])
    return all(timing.same for timing in timings.values())


def _print_suite(timings):
    best, stock = (
        [timing.ratio for timing in timings],
        [timing.peer.stock_seconds / timing.ours.seconds for timing in timings],
    )
    for title, combine in (
        ("geometric mean", statistics.geometric_mean),
        ("worst case", min),
    ):
        _print_row(f"Wide suite: {title}", "", "", f"{combine(best):.2f}×", f"{combine(stock):.2f}×")
