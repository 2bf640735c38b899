"""Foldwise inside the test's own process, with the interface of the HTTP client."""

from pathlib import PurePosixPath

import pytest

from foldwise.refusal import Refusal
from foldwise.scratch import scratch_folder
from foldwise.store import datasets, diagnostics, experiments
from tests.harness.client import Results, as_bytes
from tests.harness.defaults import name_defaults


class LocalClient:
    def __init__(self, foldwise):
        self.foldwise = foldwise
        self.database = foldwise.operations.database

    def upload(self, content, name="data", **options):
        with scratch_folder() as folder:
            (folder / "file").write_bytes(as_bytes(content))
            return self.foldwise.upload(folder / "file", name, **options)

    def rows(self, dataset_id):
        return list(self.foldwise.operations.read_rows(self._sha256(dataset_id), 0, 10**9))

    def parquet(self, dataset_id):
        with datasets.StoredFile(self.database, self._sha256(dataset_id)) as file:
            return file.read()

    def _sha256(self, dataset_id):
        with self.database.read() as connection:
            return datasets.get(connection, dataset_id).sha256

    def final_model(self, item):
        """The file of an item of the table `models`."""
        url = PurePosixPath(item["url"])
        with self.database.read() as connection:
            experiment = experiments.get(connection, url.parents[1].name)
            return diagnostics.final_model(connection, experiment.number, int(url.stem))

    def plan(self, spec):
        return self.foldwise.plan(name_defaults(spec))

    def run(self, spec, status="succeeded"):
        """`reuse` is off unless the spec says otherwise. With `status=None`, any end will do."""
        state = self.foldwise.run({"reuse": False, **name_defaults(spec)})
        assert status in (None, state["status"]), (state["status"], state["progress"], state["error"])
        return LocalExperiment(self, state)

    def refusal(self, spec):
        """The faults of a spec, by pointer."""
        with pytest.raises(Refusal) as raised:
            self.foldwise.submit(name_defaults(spec))
        assert raised.value.status == 422
        return {fault.pointer: fault.detail for fault in raised.value.faults}


class LocalExperiment(Results):
    def __init__(self, client, state):
        self.client = client
        self.state = state

    def table(self, name, **filters):
        return self.client.foldwise.table(self["id"], name, **filters)

    def report(self):
        return self.client.foldwise.report(self["id"])

    def script(self):
        return self.client.foldwise.script(self["id"])
