"""The API's pool gives back what a large job took."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.harness.client import wait_until
from tests.harness.stacks import Embedded


@pytest.fixture
def untouched(tmp_path):
    """On the shared stack, a process may be in the midst of being replaced after another test."""
    with Embedded(tmp_path, workers=1) as stack:
        yield stack


def wide_spec(api):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 8000)).round(2))
    return {"datasets": [api.upload(table.assign(y=np.arange(50) % 2))["id"]], "models": ["naive_bayes"]}


def test_a_grown_pool_is_replaced_by_one_warm_process(untouched):
    api = untouched.client
    spec = wide_spec(api)
    with ThreadPoolExecutor(4) as threads:
        plans = [threads.submit(api.plan, spec) for _ in range(4)]
        # Left idle while the other still works, the first process would have its successor started.
        wait_until(lambda: api.plan({"datasets": ["iris"]}) and all(it.done() for it in plans), 120)
    grown = set(untouched.planners())
    assert len(grown) == 2
    wait_until(lambda: len(now := set(untouched.planners())) == 1 and not now & grown, what="a fresh pool")
    assert [it.result() for it in plans] == [api.plan(spec)] * 4


def test_a_stop_while_a_process_is_being_replaced_is_quiet(untouched):
    untouched.client.plan(wide_spec(untouched.client))
    grown = set(untouched.planners())
    wait_until(lambda: set(untouched.planners()) - grown, what="a successor")
    untouched.serve.stop()
    assert untouched.serve.popen.returncode == 0
    assert "Warning" not in untouched.logs() and "Traceback" not in untouched.logs()
