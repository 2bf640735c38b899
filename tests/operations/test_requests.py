"""Retries, ids and metrics."""

import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.harness.client import Experiment, checked, wait_until

SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["naive_bayes"], "reuse": False}


def test_one_key_and_one_body_make_one_experiment_also_when_sent_at_once(stack):
    key = secrets.token_hex()
    spec, headers = SMALL | {"tags": {"key": key}}, {"Idempotency-Key": key}

    def send(indent):
        body = json.dumps(spec, indent=indent, sort_keys=bool(indent % 2))
        return stack.client.post("/v1/experiments", content=body, headers=headers)

    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(send, range(8)))
    (made,) = stack.client.all_items("/v1/experiments", tag=f"key:{key}")
    assert {checked(answer, 202)["id"] for answer in answers} == {made["id"]}

    (fault,) = checked(stack.client.post("/v1/experiments", json=SMALL, headers=headers), 422)["errors"]
    assert fault["pointer"] == "/header/Idempotency-Key" and made["id"] in fault["detail"]


def test_a_refused_spec_does_not_use_up_its_key(api):
    headers = {"Idempotency-Key": secrets.token_hex()}
    checked(api.post("/v1/experiments", json={"datasets": ["none"]}, headers=headers), 422)
    checked(api.post("/v1/experiments", json=SMALL, headers=headers), 202)


def test_logs_tie_a_request_to_its_experiment_and_that_to_its_worker(stack):
    own = secrets.token_hex(4)
    answer = stack.client.post("/v1/experiments", json=SMALL, headers={"X-Request-ID": own})
    experiment = Experiment(stack.client, checked(answer, 202)).wait()
    assert answer.headers["x-request-id"] == own
    assert f"request={own} experiment={experiment['id']}" in stack.logs()
    assert f"The experiment has started. experiment={experiment['id']}" in stack.logs()


def test_a_request_cannot_write_its_own_log_line(embedded):
    answer = embedded.client.get(
        "/v1/experiments/a%0Aforged", headers={"X-Request-ID": "a experiment=forged"}
    )
    wait_until(lambda: f"request={answer.headers['x-request-id']}" in embedded.logs())
    assert "\nforged" not in embedded.logs() and "=forged" not in embedded.logs()


def test_metrics_count_fits_units_and_requests(stack):
    wait_until(
        lambda: not (now := stack.metrics())["foldwise_experiments_running"] + now["foldwise_queue_depth"]
    )
    before = stack.metrics()
    stack.client.delete(stack.client.run(SMALL).url)
    gained = {name: value - before.get(name, 0) for name, value in stack.metrics().items()}
    assert gained["foldwise_fits_total"] == 2
    assert gained["foldwise_units_total"] >= 2
    assert gained["foldwise_retries_total"] == 0
    assert gained['foldwise_request_seconds_count{route="submit_experiment",status="202"}'] == 1
    families = {family.name for family in text_string_to_metric_families(stack.client.get("/metrics").text)}
    assert {"foldwise_queue_depth", "foldwise_queue_age_seconds", "foldwise_request_seconds"} <= families


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("/v1/experiments/0123/report", 'Did you mean "report.html"?'),
        ("/v1/experiments/0123/confusion_matrix", '"classes"'),
        ("/v1/experiments/0123/leaderboard", '"summary"'),
        ("/v1/experiments/", 'Did you mean "experiments"?'),
        ("/v2/anything", "/docs"),
    ],
)
def test_a_wrong_address_names_the_nearest_one(api, path, hint):
    response = api.get(path)
    assert (response.status_code, hint in response.json()["detail"]) == (404, True)


@pytest.mark.slow
def test_an_idle_connection_outlasts_a_clients_own_five_seconds(embedded):
    connection = HTTPConnection("127.0.0.1", embedded.port)
    for pause in (5.5, 0):
        connection.request("GET", "/healthz")
        assert connection.getresponse().read()
        time.sleep(pause)
    connection.close()
