import json
import random
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from foldwise.refusal import Refusal
from foldwise.settings import Limits
from foldwise.spec.bounds import check_text
from tests.harness.client import Client, checked, wait_until
from tests.harness.defaults import name_defaults
from tests.harness.processes import for_each

IRIS = name_defaults({"datasets": ["iris"]})
ASLEEP = IRIS | {
    "splits": ["holdout"],
    "models": [{"kind": "tricks", "params": {"sleep": 600}}],
    "reuse": False,
}
HUGE = {"from": 1, "to": 10**9}
SPARE_BYTES, SECONDS = 2**28, 10


def named(count, **fields):
    return [{"name": f"n{number}", **fields} for number in range(count)]


PAST_A_LIMIT = {
    "max_spec_values": lambda: IRIS | {"metrics": [1] * 10**6},
    "max_datasets": lambda: {"datasets": ["iris"] * 200_000},
    "max_splits": lambda: IRIS | {"splits": ["kfold"] * 200_000},
    "max_models": lambda: IRIS | {"models": ["knn"] * 200_000},
    "max_models by a sweep": lambda: IRIS | {"models": [{"kind": "knn", "sweep": {"n_neighbors": HUGE}}]},
    "max_candidates": lambda: IRIS | {"models": [{"kind": "knn", "tune": {"n_neighbors": HUGE}}]},
    "max_cells": lambda: {"datasets": named(100, id="iris"), "splits": named(20, kind="kfold")},
    "max_fits": lambda: (
        IRIS
        | {"splits": [{"kind": "kfold", "folds": 100, "repeats": 1000}], "models": named(400, kind="knn")}
    ),
    "max_fits by tuning": lambda: {
        "datasets": ["digits"],
        "splits": [{"kind": "leave_one_out", "inner": "leave_one_out"}],
        "models": [{"kind": "knn", "tune": {"n_neighbors": [1, 3]}}],
    },
}


def peak_bytes(process):
    """None once the process has ended."""
    with suppress(FileNotFoundError):
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        return found and 1024 * int(found[1])


def cap_memory(process):
    process.rlimit(resource.RLIMIT_AS, (process.memory_info().vms + 2**33,) * 2)


@pytest.fixture(scope="module")
def impatient(limited):
    """Its service has both planning processes warm, and unable to swamp the machine."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit a running process")
    with Client(limited.url) as client, ThreadPoolExecutor() as threads:
        list(threads.map(client.plan, [IRIS] * 4))
        assert for_each(limited.planners(), cap_memory)
        client.timeout = SECONDS
        yield client


@pytest.fixture
def capped(limited, impatient):
    """No process's peak may rise by SPARE_BYTES, and no answer take more than SECONDS."""
    # So that the pool's idle time, after which it ends processes, starts anew.
    impatient.plan(IRIS)
    first, *spare = sorted(limited.planners(), key=psutil.Process.create_time)
    serving = [limited.family()[0], first]
    before = for_each([*serving, *spare], peak_bytes)
    yield impatient
    rises = {it: peak - before[it] for it, peak in for_each(before, peak_bytes).items() if peak}
    assert rises.keys() >= set(serving)
    assert max(rises.values()) < SPARE_BYTES


@pytest.fixture(autouse=True)
def _empty_queue(limited):
    yield
    for experiment in limited.client.all_items("/v1/experiments"):
        limited.client.delete(experiment["links"]["self"])


def test_the_catalog_lists_every_limit_as_it_is_set(limited):
    expected = Limits(max_waiting_requests=4, max_queued_experiments=2).model_dump()
    assert checked(limited.client.get("/v1/catalog"))["limits"] == expected


def test_requests_that_wait_to_be_planned_are_bounded(limited):
    with ThreadPoolExecutor(6) as threads:
        frozen = for_each(limited.planners(), psutil.Process.suspend)
        try:
            asked = [threads.submit(limited.client.post, "/v1/plans", json=IRIS) for _ in range(6)]
            wait_until(lambda: sum(it.done() for it in asked) == 2, 10)
        finally:
            for_each(frozen, psutil.Process.resume)
    assert sorted(it.result().status_code for it in asked) == [200] * 4 + [429] * 2


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_spec_past_a_limit_is_refused_before_it_is_expanded(capped, case):
    limit = getattr(Limits(), case.split()[0])
    assert f"{limit:,}" in " ".join(capped.refusal(PAST_A_LIMIT[case]()).values())
    assert capped.all_items("/v1/experiments") == []


def test_too_many_repeated_rows_and_classes_are_refused(capped, limited):
    rows = "".join(f"{row % 7},{'ab'[row % 2]},k{row % 1001}\n" for row in range(200_000))
    uploaded = limited.client.upload("x,y,many\n" + rows)["id"]
    repeated = {"datasets": [uploaded], "splits": [{"kind": "holdout", "repeats": 1000}]}
    assert "100,000,000 rows" in " ".join(capped.refusal(repeated).values())
    classes = {"datasets": [{"id": uploaded, "target": "many"}]}
    assert "1,000 classes" in " ".join(capped.refusal(classes).values())


@pytest.mark.parametrize("opening", [b"[", b'{"tags":', rb'["]\"\\",'])
def test_deep_nesting_is_refused(capped, opening):
    body = opening * 2**18
    assert "max_spec_depth" in checked(capped.post("/v1/experiments", content=body), 422)["detail"]


def test_brackets_in_text_are_no_nesting():
    chance = random.Random(0)
    for levels in range(2, 40):
        value = ""
        for _ in range(levels):
            text = "".join(chance.choices('[]{}"\\', k=8))
            value = chance.choice([[text, value], {text: value}])
        check_text(json.dumps(value).encode(), Limits(max_spec_depth=levels))
        with pytest.raises(Refusal, match=f"nests {levels} levels"):
            check_text(json.dumps(value).encode(), Limits(max_spec_depth=levels - 1))


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(capped):
    for body in (b" " * 2**23, iter([b" " * 2**20] * 8)):
        assert "max_spec_bytes" in checked(capped.post("/v1/experiments", content=body), 413)["detail"]


def refused_for_now(answer, setting):
    return setting in checked(answer, 429)["detail"] and int(answer.headers["retry-after"]) > 0


def test_a_full_queue_refuses_new_and_resumed_work_but_not_a_retry(limited):
    client, key = limited.client, {"Idempotency-Key": "first"}
    cancelled = client.submit(ASLEEP)
    client.post(f"{cancelled.url}/cancel")
    first, second = (
        checked(client.post("/v1/experiments", json=ASLEEP, headers=key), 202),
        client.submit(ASLEEP),
    )
    assert refused_for_now(client.post("/v1/experiments", json=IRIS), "max_queued_experiments")
    assert refused_for_now(client.post(f"{cancelled.url}/resume"), "max_queued_experiments")
    assert {row["status"] for row in cancelled.table("summary")} <= {"cancelled", "succeeded"}
    assert checked(client.post("/v1/experiments", json=ASLEEP, headers=key), 202)["id"] == first["id"]
    client.delete(second.url)
    assert checked(client.post(f"{cancelled.url}/resume"))["status"] == "queued"


def test_waiting_requests_are_bounded_and_one_that_leaves_frees_its_place(limited):
    client, wait = limited.client, {"Prefer": "wait=20"}
    experiment = client.submit(ASLEEP)
    with pytest.raises(httpx.ReadTimeout):
        client.get(experiment.url, headers=wait, timeout=0.3)
    wait_until(lambda: limited.metrics()["foldwise_waiting_requests"] == 0, 10)
    with ThreadPoolExecutor(4) as threads:
        waiting = [threads.submit(client.get, experiment.url, headers=wait) for _ in range(4)]
        wait_until(lambda: limited.metrics()["foldwise_waiting_requests"] == 4)
        assert refused_for_now(client.get(experiment.url, headers=wait), "max_waiting_requests")
        assert refused_for_now(
            client.post("/v1/experiments", json=IRIS, headers=wait), "max_waiting_requests"
        )
        assert len(client.all_items("/v1/experiments")) == 1
        client.post(f"{experiment.url}/cancel")
        assert [checked(it.result())["status"] for it in waiting] == ["cancelled"] * 4


def test_deleting_frees_what_nothing_else_uses(limited):
    client, file = limited.client, limited.settings().data_dir / "foldwise.db"

    def size():
        return sum(path.stat().st_size for path in file.parent.glob("foldwise.db*"))

    spec = {
        "datasets": ["digits"],
        "splits": [{"kind": "kfold", "folds": 2, "repeats": 10}],
        "models": ["naive_bayes"],
        "reuse": True,
    }
    empty, first = size(), client.run(spec)
    second, full = client.run(spec), size()
    assert second.summary()["naive_bayes"]["reused"] and full > empty + 2**21
    client.delete(first.url)
    assert len(second.table("folds")) == 40
    client.delete(second.url)
    assert size() < empty + 2**20


def test_quick_folds_are_served_during_a_slow_one_and_outlast_its_timeout(limited):
    # The training parts have 112, 112, 113 and 113 rows, and the one worker takes them in one unit.
    model = {"kind": "tricks", "params": {"sleep": 600, "sleep_from_rows": 113}}
    spec = {"splits": [{"kind": "kfold", "folds": 4}], "models": [model], "baseline": False}
    experiment = limited.client.submit(IRIS | spec | {"fit_timeout_seconds": 3})
    wait_until(lambda: len(experiment.table("folds")) == 2, 30)
    assert experiment.refresh()["status"] == "running"
    assert "timed out" in experiment.wait("failed", 60)["error"]
    assert [fold["n_train"] for fold in experiment.table("folds")] == [112, 112]
