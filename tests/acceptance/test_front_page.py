"""The pages, in a real browser."""

import shutil
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from selenium.webdriver.support.select import Select
from sqlalchemy import update

from foldwise.store import tables as schema
from foldwise.store.database import Database
from tests.harness.browser import PROGRAMS, Browser
from tests.harness.client import Client, checked, wait_until
from tests.harness.stacks import Embedded
from tests.oracle import tables

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["lda"]}


@pytest.fixture(scope="module")
def chromium():
    if not all(map(shutil.which, PROGRAMS)):
        pytest.skip("chromium and chromedriver are not installed")
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.get("data:,")
    chromium.errors(), chromium.requested()
    return chromium


def assert_quiet_and_local(browser, stack):
    assert browser.errors() == []
    assert {url.split("/")[2] for url in browser.requested()} == {f"127.0.0.1:{stack.port}"}


def test_a_file_goes_from_upload_to_report(browser, embedded, api, tmp_path):
    frame = tables.mixed(rows=60).rename(columns={"target": MARKUP})
    frame.assign(customer_id=range(60)).to_csv(tmp_path / "bees.csv", index=False)
    browser.get(embedded.url)
    browser.element("#file").send_keys(str(tmp_path / "bees.csv"))
    Select(browser.element("#target:enabled")).select_by_value(MARKUP)
    browser.wait_for_text("#findings", "customer_id")
    browser.wait_for_text("#status", "7 models under kfold, ranked by f1_macro")

    # Slow work in every slot, so that the run lasts long enough to be watched.
    sleepy = {"kind": "tricks", "params": {"sleep": 0.7}}
    slow = api.submit({"datasets": ["iris"], "splits": ["leave_one_out"], "models": [sleepy]})
    browser.element("#run:enabled").click()
    browser.wait_for_text("tbody tr[data-active]", "bees.csv")
    assert browser.value("tbody tr progress", "max") == 400
    bar = f'[data-id="{slow["id"]}"] progress'
    before = browser.value(bar, "value")
    wait_until(lambda: browser.value(bar, "value") > before)
    browser.press(f'[data-cancel="{slow["id"]}"]')
    slow.wait("cancelled")

    browser.press("tbody tr:first-child a")
    browser.wait_for_text("h1", "Classifiers on bees.csv")
    browser.wait_for_text("main", MARKUP)
    wait_until(lambda: browser.execute_script("return document.readyState") == "complete")
    widths = browser.execute_script("return [...document.images].map((it) => it.naturalWidth)")
    assert len(widths) == 8
    assert min(widths) > 500
    assert_quiet_and_local(browser, embedded)

    (tmp_path / "report.html").write_bytes(api.get(browser.current_url).content)
    browser.get((tmp_path / "report.html").as_uri())
    assert (browser.errors(), browser.requested()) == ([], [browser.current_url])


def test_a_refusal_is_shown_and_nothing_can_be_run(browser, embedded):
    browser.get(embedded.url)
    Select(browser.element("#dataset")).select_by_value("iris")
    browser.element("#run:enabled")
    Select(browser.element("#target")).select_by_value("petal length (cm)")
    browser.wait_for_text("#problem", "petal length (cm)")
    assert browser.value("#run", "disabled")


def test_a_file_in_doubt_is_settled_by_options(browser, embedded, tmp_path):
    rows = (f"0{row % 9 + 1}/02/2024,{row}.5,{'ab'[row % 2]}\n" for row in range(30))
    (tmp_path / "days.csv").write_text("day,x,target\n01/02/2024,0.1,a\n" + "".join(rows))
    browser.get(embedded.url)
    browser.element("#file").send_keys(str(tmp_path / "days.csv"))
    browser.wait_for_text("#problem", "day_first=true")
    browser.element("#options").send_keys("day_first=true header=true\n")
    browser.wait_for_text("#status", "31 rows and 3 columns")
    Select(browser.element("#target:enabled")).select_by_value("target")
    run = browser.element("#run:enabled")

    browser.set_network_conditions(offline=True, latency=0, throughput=0)
    try:
        run.click()
        browser.wait_for_text("#problem", "does not answer")
    finally:
        browser.delete_network_conditions()


def test_the_api_docs_need_no_other_host(browser, embedded):
    browser.get(f"{embedded.url}/docs")
    browser.wait_for_text("#swagger-ui", "report.html")
    assert_quiet_and_local(browser, embedded)


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("closed"), workers=1) as stack:
        stack.experiment = stack.client.run(SMALL | {"name": "secret plan"})
        stack.writer = stack.command("keys", "create", "alice").stdout.strip()
        stack.reader = stack.command("keys", "create", "board", "--read-only").stdout.strip()
        yield stack


@contextmanager
def signed_in(stack, key):
    with Client(stack.url) as client:
        assert client.post("/sign-in", data={"key": key}).status_code == 303
        yield client


def test_with_keys_a_browser_signs_in_and_out(browser, closed):
    browser.get(closed.url)
    assert "secret plan" not in browser.page_source
    browser.element("[name=key]").send_keys(f"{closed.writer}\n")
    browser.wait_for_text("#experiments", "secret plan")
    (cookie,) = browser.get_cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    assert closed.writer not in cookie["value"]
    Select(browser.element("#dataset")).select_by_value("wine")
    browser.element("#run:enabled").click()
    browser.wait_for_text("#experiments", "wine")
    # While a run is active the page polls often, and a poll that crosses the sign-out gets 401.
    wait_until(lambda: browser.value("[data-active]") is None)
    browser.press("header button")
    browser.element("[name=key]")
    assert_quiet_and_local(browser, closed)
    checked(closed.client.get("/v1/datasets", headers={"Cookie": f"{cookie['name']}={cookie['value']}"}), 401)


def test_a_stranger_gets_only_the_form(closed):
    stranger = closed.client
    for path in ("/experiments.html", f"{closed.experiment.url}/report.html", "/static/a/b"):
        checked(stranger.get(path), 401)
    refused = stranger.post("/sign-in", data={"key": "fw_wrong"})
    assert (refused.status_code, "set-cookie" in refused.headers) == (401, False)
    assert "unknown or was revoked" in refused.text
    checked(stranger.post("/sign-in", content="x" * 5000), 413)


@pytest.mark.parametrize("headers", [{"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}])
def test_another_site_can_neither_write_with_the_cookie_nor_sign_in(closed, headers):
    with signed_in(closed, closed.writer) as client:
        checked(client.post("/v1/plans", json=SMALL, headers={"Origin": closed.url}))
        checked(client.post("/v1/plans", json=SMALL, headers=headers), 403)
        checked(client.post("/sign-in", data={"key": closed.writer}, headers=headers), 403)
        checked(client.post("/sign-out", headers=headers), 403)


def test_a_cookie_has_the_rights_of_its_key_and_ends_with_it_or_in_time(closed):
    with signed_in(closed, closed.reader) as client:
        assert client.get(f"{closed.experiment.url}/plots/leaderboard-0.svg").status_code == 200
        assert "New experiment" not in client.get("/").text
        checked(client.post("/v1/plans", json=SMALL), 403)
        closed.command("keys", "revoke", "board")
        checked(client.get("/v1/datasets"), 401)
    with signed_in(closed, closed.writer) as client:
        with Database(closed.settings()).write() as connection:
            connection.execute(update(schema.sessions).values(expires_at=datetime.now(UTC)))
        checked(client.get("/v1/datasets"), 401)
