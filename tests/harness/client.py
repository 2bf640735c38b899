"""The HTTP API, as a test wants to call it."""

import secrets
import time

import httpx
import pytest

from foldwise.scratch import scratch_folder
from foldwise_client import Refused
from foldwise_client.http import HttpService
from foldwise_client.service import encode_spec
from tests.harness.defaults import name_defaults

FINAL = ("succeeded", "failed", "cancelled")


def wait_until(condition, seconds=60, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{what} did not hold within {seconds} s"
        time.sleep(0.05)
    return result


def checked(response, status=200):
    assert response.status_code == status, f"{response.status_code} {response.text}"
    return response.json()


def as_bytes(content):
    """The file for a path, text, bytes or a DataFrame."""
    if hasattr(content, "to_csv"):
        content = content.to_csv(index=False)
    elif hasattr(content, "read_bytes"):
        content = content.read_bytes()
    return content.encode() if isinstance(content, str) else content


class Client(httpx.Client):
    """Sends any request as httpx does, and the usual ones through the Python client's `HttpService`."""

    def __init__(self, url):
        super().__init__(base_url=url, timeout=120, trust_env=False)
        # A test is to see an outage, and not to outlast it.
        self.service = HttpService(self, outage_seconds=0)

    def is_ready(self):
        try:
            return self.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def upload(self, content, name="data", **options):
        with scratch_folder() as folder:
            (folder / "file").write_bytes(as_bytes(content))
            return self.service.upload(folder / "file", {"name": name, **options})

    def rows(self, dataset_id):
        return self.all_items(f"/v1/datasets/{dataset_id}/rows", limit=10_000)

    def parquet(self, dataset_id):
        return self.get(f"/v1/datasets/{dataset_id}.parquet").raise_for_status().content

    def final_model(self, item):
        """The file of an item of the table `models`."""
        return self.get(item["url"]).raise_for_status().content

    def submit(self, spec, wait=0):
        """`reuse` is off unless the spec says otherwise, so that every compared run is a real one."""
        encoded = encode_spec({"reuse": False, **name_defaults(spec)})
        experiment = Experiment(self, self.service.submit(encoded, secrets.token_hex(16)))
        return experiment.refresh(wait) if wait else experiment

    def run(self, spec, status="succeeded"):
        return self.submit(spec, wait=60).wait(status)

    def plan(self, spec):
        return self.service.plan(encode_spec(name_defaults(spec)))

    def refusal(self, spec):
        """The faults of a spec, by pointer."""
        with pytest.raises(Refused) as raised:
            self.service.submit(encode_spec(name_defaults(spec)), secrets.token_hex(16))
        assert raised.value.status == 422, raised.value
        return dict(raised.value.faults)

    def all_items(self, url, **params):
        return self.service.read_pages(url, params)


class Results:
    """What tests read of an experiment, wherever it ran. A subclass has `state` and `table`."""

    def __getitem__(self, field):
        return self.state[field]

    def summary(self, **filters):
        """By model, so filter down to one dataset and split."""
        return {row["model"]: row for row in self.table("summary", **filters)}

    def numbers(self):
        """Every result that must not depend on workers, stacks or faults."""
        varying = ("fit_seconds", "predict_seconds", "reused")
        return {
            name: [
                {key: value for key, value in row.items() if key not in varying} for row in self.table(name)
            ]
            for name in ("summary", "folds", "predictions", "classes", "candidates")
        }


class Experiment(Results):
    def __init__(self, client, state):
        self.client = client
        self.state = state
        self.url = f"/v1/experiments/{state['id']}"

    def refresh(self, wait=0):
        self.state = self.client.service.poll(self["id"], wait)
        return self

    def wait(self, status="succeeded", seconds=600):
        deadline = time.monotonic() + seconds
        while self["status"] not in FINAL and time.monotonic() < deadline:
            self.refresh(wait=10)
        assert self["status"] == status, (self["status"], self["progress"], self["error"])
        return self

    def table(self, name, **filters):
        return self.client.all_items(f"{self.url}/{name}", **{"limit": 10_000, **filters})

    def report(self):
        return self.client.get(f"{self.url}/report.html").raise_for_status().text

    def script(self):
        return self.client.get(f"{self.url}/reproduce.py").raise_for_status().text
