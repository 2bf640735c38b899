"""Many clients submit, poll and pull while every worker is busy. Then, memory over many experiments."""

import argparse
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.harness.client import FINAL, Client
from tests.harness.processes import resident_bytes
from tests.harness.stacks import Embedded, Team

_SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["naive_bayes"], "reuse": False}
_ENDLESS = {
    "datasets": ["digits"],
    "splits": [{"kind": "kfold", "repeats": 200}],
    "models": ["decision_tree", "svm"],
}
_POLL_SECONDS = 0.5
_MOST_GROWTH = 1.1


def _visit(until, client):
    """One client's (status, seconds) of each request, and the experiments that it saw through."""
    timed, finished = [], 0

    def ask(method, url, **options):
        began = time.perf_counter()
        answer = client.request(method, url, **options)
        timed.append((answer.status_code, time.perf_counter() - began))
        return answer.json()

    while time.monotonic() < until:
        experiment = ask("POST", "/v1/experiments", json=_SMALL | {"seed": len(timed)})
        while "id" in experiment and experiment["status"] not in FINAL and time.monotonic() < until:
            time.sleep(_POLL_SECONDS)
            experiment = ask("GET", f"/v1/experiments/{experiment['id']}")
        if experiment["status"] in FINAL:
            assert experiment["status"] == "succeeded", experiment["error"]
            for table in ("summary", "folds", "predictions"):
                ask("GET", experiment["links"][table])
            finished += 1
    return timed, finished


def under_load(stack, clients, seconds):
    endless = stack.client.submit(_ENDLESS)
    visitors = [Client(stack.url) for _ in range(clients)]
    with ThreadPoolExecutor(clients) as threads:
        visits = list(threads.map(partial(_visit, time.monotonic() + seconds), visitors))
    assert endless.refresh()["status"] == "running"
    stack.client.delete(endless.url)
    statuses = Counter(status for timed, _ in visits for status, _ in timed)
    percentiles = statistics.quantiles((took * 1000 for timed, _ in visits for _, took in timed), n=100)
    locked = stack.logs().count("database is locked")
    print(
        f"  {statuses.total() / seconds:.0f} requests and {sum(done for _, done in visits) / seconds:.1f} experiments "
        f"a second; median {percentiles[49]:.0f} ms, 99th percentile {percentiles[98]:.0f} ms; {dict(statuses)}; "
        f"{locked} times locked; {endless['progress']['done']:,} fits of the large experiment"
    )
    return statuses.keys() <= {200, 202, 429} and not locked


def over_many_experiments(stack, experiments):
    def resident_after(seeds):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda seed: stack.client.run(_SMALL | {"seed": seed}).table("folds"), seeds))
        return sum(resident_bytes(stack.family()).values()) / 1e6

    warm = experiments // 5
    early, late = resident_after(range(warm)), resident_after(range(warm, experiments))
    print(f"  {early:.0f} MB resident after {warm:,} experiments, {late:.0f} MB after {experiments:,}")
    return late < early * _MOST_GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=60, help="0 leaves this part out")
    parser.add_argument("--experiments", type=int, default=1000, help="0 leaves this part out")
    parser.add_argument("--stack", choices=["embedded", "team"], help="default: both")
    options = parser.parse_args()
    passed = True
    for kind in (kind for kind in (Embedded, Team) if options.stack in (None, kind.__name__.lower())):
        print(kind.__name__)
        with tempfile.TemporaryDirectory() as folder, kind(Path(folder)) as stack:
            passed &= not options.experiments or over_many_experiments(stack, options.experiments)
            passed &= not options.seconds or under_load(stack, options.clients, options.seconds)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
