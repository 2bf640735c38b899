"""Experiments under seeded random faults, on each stack. Every number must equal that of a calm run."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from tests.harness.client import FINAL, Experiment, checked, wait_until
from tests.harness.faults import faults_of
from tests.harness.stacks import Embedded, Team

# Sleeping keeps a unit leased when the fault comes, and needs no core.
_SLEEPER = {"kind": "tricks", "name": "sleeper", "params": {"sleep": 0.1}}
# Trees, forests, boosting and SVMs run on the compiled kernels.
_FOREST = {"kind": "random_forest", "params": {"n_estimators": 20}}
_BOOSTING = {"kind": "gradient_boosting", "params": {"max_iter": 20}}
_HALVING = {"kind": "svm", "tune": {"C": [0.1, 1, 10, 100]}, "search": "halving"}
# Each task with its models. Experiments take them in turns, so that a short run has them all.
_JOBS = [
    ("classification", [_SLEEPER, "knn", "logistic_regression"]),
    ("regression", [_FOREST, "ridge"]),
    ("classification", [_SLEEPER, _HALVING]),
    ("classification", [_SLEEPER, "decision_tree", _FOREST, _BOOSTING]),
    ("regression", [_BOOSTING, _HALVING]),
    ("classification", [_SLEEPER, {"kind": "svm", "tune": {"C": [0.1, 1]}}]),
    ("classification", [_SLEEPER, {"kind": "tricks", "name": "fails", "params": {"does": "fail"}}]),
]
_DATASETS = {"classification": ["iris", "wine"], "regression": ["diabetes"]}
_SPLITS = [{"kind": "holdout", "repeats": 4}, {"kind": "kfold", "folds": 5}]
_PATIENCE_SECONDS = 120


@dataclass
class Outcome:
    wrong: list[str] = field(default_factory=list)
    faults: Counter[str] = field(default_factory=Counter)
    struck_work: int = 0
    longest_stall: float = 0.0


def run_chaos(stack, experiments, faults, seed, at_once=1):
    """Faults come `at_once`, while a unit is held. The next come when work has gone on."""
    chance, outcome = random.Random(seed), Outcome()
    specs = [_spec(chance, *_JOBS[number % len(_JOBS)]) for number in range(experiments)]
    kinds = faults_of(stack)
    planned = [kinds[number % len(kinds)] for number in range(faults)]
    chance.shuffle(planned)
    rounds = [planned[first : first + at_once] for first in range(0, faults, at_once)]
    disturbed = []
    for number, due in enumerate(rounds, 1):
        disturbed += [
            _submit(stack, spec) for spec in specs[len(disturbed) : experiments * number // len(rounds)]
        ]
        _strike(stack, due, chance, outcome)
    for spec, experiment in zip(specs, disturbed, strict=True):
        _patiently(stack, lambda awaited=experiment: awaited.refresh(wait=5)["status"] in FINAL)
        spec["name"] = f"calm twin of {experiment['id']}"
    for calm, experiment in zip([_submit(stack, spec) for spec in specs], disturbed, strict=True):
        failed = {name for name, row in calm.wait().summary().items() if row["status"] != "succeeded"}
        if _state(experiment) != _state(calm) or failed - {"fails"}:
            outcome.wrong.append(experiment["id"])
    return outcome


def _spec(chance, task, models):
    return {
        "datasets": [chance.choice(_DATASETS[task])],
        "splits": [chance.choice(_SPLITS)],
        "models": models,
        "seed": chance.randrange(10**6),
        "reuse": False,
    }


def _submit(stack, spec):
    """As a careful client would: again and again, under one key, until it is accepted."""
    key = {"Idempotency-Key": f"{spec['seed']} {spec.get('name')}"}
    state = _patiently(
        stack,
        lambda: checked(_raising_503(stack.client.post("/v1/experiments", json=spec, headers=key)), 202),
    )
    return Experiment(stack.client, state)


def _raising_503(response):
    return response.raise_for_status() if response.status_code == 503 else response


def _patiently(stack, ask):
    def answer():
        try:
            return ask()
        except (httpx.TransportError, httpx.HTTPStatusError):
            assert all(process.popen.poll() is None for process in stack.processes), stack.logs()[-2000:]

    return wait_until(answer, _PATIENCE_SECONDS)


def _strike(stack, due, chance, outcome):
    def metrics():
        return _patiently(stack, stack.metrics)

    def is_idle(now):
        return now["foldwise_queue_depth"] + now["foldwise_experiments_running"] == 0

    wait_until(
        lambda: is_idle(now := metrics()) or now['foldwise_open_units{state="running"}'], _PATIENCE_SECONDS
    )
    time.sleep(chance.uniform(0, 0.2))
    outcome.struck_work += len(due) * (not is_idle(metrics()))
    for fault in due:
        fault(stack, chance)
        outcome.faults[fault.__name__] += 1
    back, units = time.monotonic(), metrics()["foldwise_units_total"]
    wait_until(lambda: is_idle(now := metrics()) or now["foldwise_units_total"] > units, _PATIENCE_SECONDS)
    outcome.longest_stall = max(outcome.longest_stall, time.monotonic() - back)


def _state(experiment):
    return experiment["status"], experiment["progress"], experiment.numbers()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=100)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--stack", choices=["embedded", "team"], help="default: both")
    options = parser.parse_args()
    passed = True
    for kind in (kind for kind in (Embedded, Team) if options.stack in (None, kind.__name__.lower())):
        with tempfile.TemporaryDirectory() as folder, kind(Path(folder), tricks=True) as stack:
            outcome = run_chaos(stack, options.experiments, options.faults, options.seed)
            tracebacks = stack.logs().count("Traceback")
        print(
            f"{kind.__name__}: {options.experiments - len(outcome.wrong)} of {options.experiments} experiments equal "
            f"a calm run. {outcome.struck_work} of {options.faults} faults came during work, which went on within "
            f"{outcome.longest_stall:.0f} s of each. The logs hold {tracebacks} tracebacks.\n  {dict(outcome.faults)}",
            flush=True,
        )
        passed &= not outcome.wrong and outcome.longest_stall < 60
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
