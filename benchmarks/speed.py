"""Times jobs from POST to summary, beside the peer, and checks that both gave the same scores."""

import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import jobs, peer
from tests.harness.stacks import Embedded

# A job this short is run again, on both sides, and its best time counts.
_SHORT_SECONDS = 2.5
_RUNS_OF_SHORT = 3
_SUITE_TARGET = 3.5


@dataclass(frozen=True)
class Timing:
    seconds: float
    peer: peer.Result
    same: bool

    @property
    def ratio(self):
        return self.peer.seconds / self.seconds

    @property
    def stock_ratio(self):
        return self.peer.stock_seconds / self.seconds


def time_ours(client, spec):
    started = time.perf_counter()
    experiment = client.run(spec)
    summary = experiment.table("summary")
    return time.perf_counter() - started, experiment, summary


def time_job(client, job):
    frame, entry = jobs.load(job.data, client)
    ours, experiment, summary = time_ours(client, job.spec_for(entry))
    theirs, values = peer.run(frame, experiment["spec"])
    for _ in range(_RUNS_OF_SHORT - 1 if theirs.seconds < _SHORT_SECONDS else 0):
        ours = min(ours, time_ours(client, job.spec_for(entry))[0])
        theirs = min(theirs, peer.run(frame, experiment["spec"])[0], key=lambda result: result.seconds)
    return Timing(ours, theirs, all(_agrees(frame, experiment["spec"], row, values) for row in summary))


def _agrees(frame, spec, row, values):
    score, cell = row["test"][spec["metric"]], (row["split"], row["model"])
    if row["model"] == "baseline" and score["basis"] == "pooled":
        return True  # It then takes its prior from all rows, which the peer's does not.
    ours = score["pooled" if row["split"] == "leave_one_out" else "mean"]
    # The peer tries 100 thresholds where we try all, and an SVM may differ in 1 label in 1,000.
    tolerance = 0.01 if spec["models"][0]["threshold"] else 1e-3 if row["model"] == "svm" else 1e-9
    return (
        abs(ours - values[cell]) <= tolerance
        or abs(ours - peer.score_as_on_a_frame(frame, spec, *cell)) <= tolerance
    )


def _print_row(*cells):
    print("| " + " | ".join([*cells, *[""] * (7 - len(cells))]) + " |", flush=True)


def _format_ratios(ratio, stock_ratio, target):
    return f"{ratio:.2f}×", f"{stock_ratio:.2f}×", f"{target:g}×" + ("" if ratio >= target else ", MISSED")


def report(names):
    """Prints a table, and says whether all scores agreed."""
    if not peer.HAS_INTELEX:
        print("scikit-learn-intelex is not installed, so the peer uses only stock scikit-learn.\n")
    _print_row("Work", "Foldwise, s", "Peer, s", "Ratio", "Against stock", "Target", "Same scores")
    _print_row(*["---"] * 7)
    timings = {}
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=peer.CORES) as stack:
        stack.client.run({"datasets": ["iris"]})
        peer.warm_up()
        for name, job in ((name, jobs.JOBS[name]) for name in names):
            if not job.can_run:
                _print_row(job.title, "skipped: FOLDWISE_TEST_DATA is not set")
                continue
            timing = timings[name] = time_job(stack.client, job)
            _print_row(
                job.title,
                f"{timing.seconds:.2f}",
                f"{timing.peer.seconds:.2f}",
                *_format_ratios(timing.ratio, timing.stock_ratio, job.target),
                "yes" if timing.same else "NO",
            )
    if timings.keys() >= jobs.SUITE.keys():
        _print_suite([timings[name] for name in jobs.SUITE])
    return all(timing.same for timing in timings.values())


def _print_suite(timings):
    for title, combine, target in (
        ("geometric mean", statistics.geometric_mean, _SUITE_TARGET),
        ("worst case", min, jobs.NO_SLOWER),
    ):
        best = combine(timing.ratio for timing in timings)
        stock = combine(timing.stock_ratio for timing in timings)
        _print_row(f"Wide suite: {title}", "", "", *_format_ratios(best, stock, target))
