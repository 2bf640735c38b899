"""The pages of a service that has keys."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from sqlalchemy import update

from foldwise.store import tables as schema
from foldwise.store.database import Database
from tests.harness.client import Client, checked
from tests.harness.stacks import Embedded

pytestmark = pytest.mark.slow

SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["lda"]}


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


def test_a_link_leads_through_signing_in_and_back_shows_nothing_after_signing_out(browser, closed):
    report = f"{closed.url}{closed.experiment.url}/report.html"
    browser.get(report)
    assert "secret plan" not in browser.page_source
    browser.element("[name=key]").send_keys("fw_wrong\n")
    browser.wait_for_text("[role=alert]", "unknown or was revoked")
    browser.element("[name=key]").send_keys(f"{closed.writer}\n")
    browser.wait_for_text("h1", "secret plan")
    assert browser.current_url == report
    (cookie,) = browser.get_cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    assert closed.writer not in cookie["value"]

    # A link on a page of no site, as in a mail, is followed without the cookie.
    browser.get(f"data:text/html,<a href='{closed.url}/?dataset=iris'>iris</a>")
    browser.element("a").click()
    browser.wait_for_text("#plan-status", "Ready")
    browser.get(report)
    browser.get(f"{closed.url}/sign-in")
    browser.wait_for_text("#experiments", "secret plan")
    browser.element("#sign-out").click()
    browser.element("[name=key]")
    checked(closed.client.get("/v1/datasets", headers={"Cookie": f"{cookie['name']}={cookie['value']}"}), 401)
    while browser.current_url != report:
        browser.back()
    browser.element("[name=key]")
    assert "secret plan" not in browser.page_source


def test_a_report_that_was_signed_into_is_gone_after_signing_out(browser, closed):
    report = f"{closed.url}{closed.experiment.url}/report.html"
    browser.get(report)
    browser.element("[name=key]").send_keys(f"{closed.writer}\n")
    browser.wait_for_text("h1", "secret plan")
    browser.get(f"{closed.url}/")
    browser.element("#sign-out").click()
    browser.element("[name=key]")
    while browser.current_url != report:
        browser.back()
    browser.element("[name=key]")
    assert "secret plan" not in browser.page_source


def test_a_read_only_key_sees_everything_and_is_offered_no_change(browser, closed):
    browser.get(f"{closed.url}/?experiment={closed.experiment['id']}")
    browser.element("[name=key]").send_keys(f"{closed.reader}\n")
    browser.wait_for_text(".standings", "lda")
    browser.errors()
    assert browser.values("main button") == []
    browser.press(".heading a[href*=dataset]")
    browser.wait_for_text(".preview", "setosa")
    assert browser.values("main :is(button, input, select)") == []
    browser.press(".brand")
    browser.wait_for_text("#experiments", "secret plan")
    assert (browser.values("#file"), browser.errors()) == ([], [])
    browser.delete_all_cookies()
    browser.element("[name=key]")


def test_a_stranger_gets_only_the_form(closed):
    stranger = closed.client
    for path in ("/v1/overviews", f"{closed.experiment.url}/report.html", "/static/a/b"):
        checked(stranger.get(path), 401)
    refused = stranger.post("/sign-in", data={"key": "fw_wrong"})
    assert (refused.status_code, "set-cookie" in refused.headers) == (401, False)
    checked(stranger.post("/sign-in", content="x" * 5000), 413)


@pytest.mark.parametrize("address", ["//example.org", "https://example.org", "/\\example.org", "\r\nA: b"])
def test_signing_in_leads_to_no_other_site(closed, address):
    with Client(closed.url) as client:
        answer = client.post("/sign-in", data={"key": closed.writer, "address": address})
    assert answer.next_request.url.host == "127.0.0.1"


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
        checked(client.post("/v1/plans", json=SMALL), 403)
        closed.command("keys", "revoke", "board")
        checked(client.get("/v1/datasets"), 401)
    with signed_in(closed, closed.writer) as client:
        with Database(closed.settings()).write() as connection:
            connection.execute(update(schema.sessions).values(expires_at=datetime.now(UTC)))
        checked(client.get("/v1/datasets"), 401)
