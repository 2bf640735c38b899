"""The API's pool gives back what a large job took."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from foldwise.settings import Settings
from tests.harness.client import wait_until
from tests.harness.stacks import Embedded

pytestmark = pytest.mark.slow


@pytest.fixture
def untouched(tmp_path):
    """Unlike the shared stack, it has the default idle time, and no process that has grown."""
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


def test_a_longer_idle_time_keeps_the_process_that_draws(embedded, api):
    experiment = api.run({"datasets": ["iris"], "splits": ["holdout"], "models": ["lda"]})
    api.get(experiment.table("plots")[0]["url"]).raise_for_status()
    both = set(embedded.planners())
    assert len(both) == 2
    time.sleep(Settings.model_fields["api_idle_seconds"].default + 1)
    assert set(embedded.planners()) == both
