"""Work stays within the worker's budget, and folds take no more room than their rows."""

import numpy as np
import pandas as pd

from tests.harness.stacks import Embedded


def test_a_fold_past_the_budget_fails_its_model_with_the_numbers(tmp_path):
    with Embedded(tmp_path, workers=1, worker_memory_bytes=2**20) as stack:
        spec = {"datasets": ["iris", "digits"], "splits": ["holdout"], "models": ["lda"]}
        experiment = stack.client.run(spec)
        small, large = (experiment.summary(dataset=name) for name in spec["datasets"])
    assert small["lda"]["status"] == large["baseline"]["status"] == "succeeded"
    assert "1,797 rows and 64 encoded columns needs about 3 MiB" in large["lda"]["error"]
    assert "budget is 1 MiB" in large["lda"]["error"]


def test_leave_one_out_on_5000_rows_stores_no_square_of_indices(api, embedded):
    def stored_bytes():
        return sum(path.stat().st_size for path in (embedded.folder / "data").glob("foldwise.db*"))

    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=5000), "y": np.arange(5000) % 2})
    dataset, before = api.upload(frame)["id"], stored_bytes()
    spec = {"datasets": [dataset], "splits": ["leave_one_out"], "models": ["dummy"], "baseline": False}
    assert api.run(spec)["progress"]["done"] == 5000
    # Even one byte for each pair of rows would be 25 MB. The write-ahead log may take some of this.
    assert stored_bytes() - before < 15_000_000
