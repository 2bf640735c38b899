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


def test_a_grown_pool_is_replaced_by_one_warm_process(untouched):
    api, table = untouched.client, pd.DataFrame(np.random.default_rng(0).normal(size=(50, 8000)).round(2))
    dataset = api.upload(table.assign(y=np.arange(50) % 2))["id"]
    spec = {"datasets": [dataset], "models": ["naive_bayes"]}
    with ThreadPoolExecutor(4) as threads:
        plans = [threads.submit(api.plan, spec) for _ in range(4)]
        # Left idle while the other still works, the first process would have its successor started.
        wait_until(lambda: api.plan({"datasets": ["iris"]}) and all(it.done() for it in plans), 120)
    grown = set(untouched.planners())
    assert len(grown) == 2
    wait_until(lambda: len(now := set(untouched.planners())) == 1 and not now & grown, what="a fresh pool")
    assert [it.result() for it in plans] == [api.plan(spec)] * 4
