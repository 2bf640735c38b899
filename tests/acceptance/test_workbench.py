"""The workbench, in a real browser."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import jsonpatch
import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys

from tests.harness.client import Experiment, checked, wait_until
from tests.oracle import tables

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["lda"]}
SLEEPY = {"datasets": ["iris"], "splits": [{"kind": "kfold", "repeats": 50}]} | {
    "models": [{"kind": "tricks", "params": {"sleep": 0.2}}]
}
APPLY_PATCHES = """
const [{ applyPatch }, { parseExactly }] = await Promise.all([import("./static/patch.js"), import("./static/json.js")]);
arguments[1](JSON.stringify(parseExactly(arguments[0]).map((each) => applyPatch(...each))));
"""


def leaking(target):
    """A table whose column "answer" gives the target away."""
    frame = tables.mixed(rows=80).rename(columns={"noise": MARKUP})
    if target == "price":
        noise = np.random.default_rng(0).normal(size=80)
        return frame.drop(columns="target").assign(answer=frame.weight + 9 * noise).eval("price = 2 * answer")
    return frame.assign(answer=frame.target.str.upper() + "S").rename(columns={"target": target})


def settle(browser):
    """Wait for the plan, and give what is said of it."""
    return wait_until(
        lambda: "Checking" not in (status := browser.value("#plan-status") or "Checking") and status
    )


def read_draft(browser):
    settle(browser)
    return json.loads(browser.execute_script("return history.state.draft"))


def run(browser, api):
    browser.press("#run")
    browser.element(".standings")
    query = dict(parse_qsl(urlsplit(browser.current_url).query))
    return Experiment(api, {"id": query["experiment"]}).refresh().wait()


def assert_fits_a_phone(browser):
    browser.emulate(360, dark=True)
    page = "document.documentElement"
    assert browser.execute_script(f"return {page}.scrollWidth - {page}.clientWidth") == 0
    browser.emulate()


def assert_quiet_and_local(browser, stack):
    # The browser logs each refused plan.
    assert [error for error in browser.errors() if "status of 422" not in error] == []
    assert {url.split("/")[2] for url in browser.requested()} == {f"127.0.0.1:{stack.port}"}


@pytest.mark.parametrize(("target", "task"), [("species", "classification"), ("price", "regression")])
def test_a_file_goes_from_upload_through_a_fix_to_its_report(browser, embedded, api, tmp_path, target, task):
    leaking(target).to_csv(tmp_path / "bees.csv", index=False)
    browser.get(embedded.url)
    browser.element("#file").send_keys(str(tmp_path / "bees.csv"))
    browser.wait_for_text(".preview", MARKUP)
    browser.choose("target", target)
    browser.wait_for_text("#columns [data-code=target_leak] .fix", "leave out answer")
    assert browser.value("[name=task]", "value") == task
    assert_fits_a_phone(browser)
    browser.element("[data-code=target_leak] .fix").click()
    assert "critical" not in settle(browser)
    assert browser.value("[data-column=answer] .role") == "left out"
    browser.type("[name=repeats]", "1")
    while len(browser.values(".remove")) > 2:
        browser.press(".models li:last-child .remove")

    experiment = run(browser, api)
    spec = experiment["spec"]
    assert spec["datasets"][0]["features"] == ["colour", "size", "flag", "weight", MARKUP]
    assert (len(spec["models"]), spec["splits"][0]["repeats"]) == (2, 1)
    browser.wait_for_text("#conclusion", spec["metric"])
    ranked = sorted(experiment.table("summary"), key=lambda row: row["rank"])
    assert [row["model"] for row in browser.values(".standings tbody tr", "dataset")] == [
        row["model"] for row in ranked
    ]
    shown = [float(text) for text in browser.values(".standings .score b")]
    assert shown == pytest.approx(
        [row["test"][spec["metric"]]["value"] for row in ranked], rel=1e-3, abs=1e-3
    )
    browser.press("#downloads summary")
    assert_fits_a_phone(browser)
    assert all(
        api.get(url).is_success for url in browser.values("#downloads :is(.row, li:first-child) a", "href")
    )

    browser.press("#report")
    browser.wait_for_text("main", "Leaderboard")
    browser.back()
    browser.element("#again")
    browser.back()
    # The design is as it was left, and alive.
    browser.element("[data-column=flag] input:checked").click()
    assert read_draft(browser)["datasets"][0]["exclude"] == ["answer", "flag"]
    assert_quiet_and_local(browser, embedded)


def test_a_run_is_found_by_its_alarm_fixed_run_again_compared_and_deleted(browser, embedded, api):
    dataset = {"id": api.upload(leaking("Spécies"), name="wasps.csv")["id"], "target": "Spécies"}
    # As the whole number 1, it would be one feature in place of all.
    tree = {"kind": "decision_tree", "params": {"max_features": 1.0}}
    first = api.run({"datasets": [dataset], "models": [tree]})
    browser.get(embedded.url)
    browser.element("[type=search]").send_keys("SPÉCIES wasps")
    wait_until(lambda: len(browser.values(".experiment")) == 1)
    (alarm,) = [finding for finding in first.table("findings") if finding["code"] == "target_leak"]
    for text in ("Spécies in wasps.csv", "decision_tree", alarm["message"].split(". ")[0]):
        assert text in browser.value(".experiment")
    assert_fits_a_phone(browser)

    browser.press(".experiment a")
    browser.press("#alarms .fix")
    settle(browser)
    second = run(browser, api)
    assert repr(second["spec"]["models"][0]["params"]["max_features"]) == "1.0"
    query = {"experiment": second["id"], "other_experiment": first["id"], "model": "decision_tree"}
    pair = api.all_items("/v1/comparisons", **query)[0]
    browser.wait_for_text("#comparison tbody tr", f"−{-pair['difference']:.3f}")
    assert browser.value("#comparison tbody .tag") == pair["verdict"] == "worse"

    browser.press("#delete")
    browser.press("dialog .danger")
    browser.element("#experiments")
    for address in (f"/?experiment={second['id']}", f"{second.url}/report.html"):
        browser.get(embedded.url + address)
        browser.wait_for_text("main", "It may have been deleted")


def test_a_file_is_read_otherwise_and_chosen_again_after_an_edit(browser, embedded, api, tmp_path):
    file = tmp_path / "days.csv"
    rows = "".join(f"0{row % 9 + 1}/02/2024,{row}.5,{'ab'[row % 2]}\n" for row in range(30))
    file.write_text(f"day,x,kind\n{rows}")
    browser.get(embedded.url)
    browser.element("#file").send_keys(str(file))
    browser.wait_for_text("#unread", "day_first")
    for day_first, first_day in (("true", "2024-02-01"), ("false", "2024-01-02")):
        browser.choose("day_first", day_first)
        browser.press("#read-again")
        browser.wait_for_text(".preview tbody td", first_day)
        browser.choose("target", "kind")
        browser.press("#reading summary")
    wait_until(lambda: len(api.all_items("/v1/datasets", search="days.csv")) == 1)

    file.write_text(f"day,x,kind\n{rows}{rows}")
    browser.element("#file-again").send_keys(str(file))
    browser.wait_for_text("main", "60 rows")
    (chosen,) = read_draft(browser)["datasets"]
    assert (chosen["target"], len(api.rows(chosen["id"]))) == ("kind", 60)


def test_refusals_stand_beside_their_controls_and_the_spec_can_be_typed(browser, embedded):
    browser.get(f"{embedded.url}/?dataset=iris")
    settle(browser)
    browser.press("[data-model=knn] .settings")
    browser.type("[name=n_neighbors]", "0")
    browser.wait_for_text("[data-model=knn] .refused", "a whole number from 1")
    browser.press("#run")
    assert "refused" in browser.switch_to.active_element.get_attribute("class")
    browser.press("#undo")
    browser.type("[name=folds]", "1000")
    browser.wait_for_text("#testing .refused", "1,000")

    browser.press("#spec-editor summary")
    browser.type("#spec-text", json.dumps(SMALL | {"models": ["svn"]}))
    browser.press("#apply-spec")
    browser.wait_for_text("#spec .refused", 'Did you mean "svm"?')
    browser.type("#spec-text", json.dumps(SMALL))
    browser.press("#apply-spec")
    wait_until(lambda: browser.values(".models > li", "dataset") == [{"model": "lda"}])
    browser.element("#testing [data-code=small_test_set] .fix")
    assert browser.value("[name=split]", "value") == "holdout"


def test_the_group_that_foldwise_chose_outlasts_a_change_of_the_split(browser, embedded, api):
    random = np.random.default_rng(0)
    person = np.arange(240) // 8
    frame = pd.DataFrame(random.normal(size=(30, 4))[person] + random.normal(0, 0.05, (240, 4))).add_prefix(
        "x"
    )
    frame = frame.assign(
        patient=[f"P{number}" for number in person], target=random.integers(2, size=30)[person]
    )
    browser.get(f"{embedded.url}/?dataset={api.upload(frame)['id']}")
    settle(browser)
    assert browser.value("[name=group]", "value") == "patient"
    browser.choose("split", "holdout")
    assert read_draft(browser)["datasets"][0]["group"]["column"] == "patient"
    browser.choose("group", "")
    browser.wait_for_text("#testing .critical .fix", "set group to patient")


def test_the_columns_of_a_wide_table_are_typed_and_searched(browser, embedded, api):
    frame = (
        pd.DataFrame(np.random.default_rng(0).random((30, 400)))
        .add_prefix("x")
        .assign(outcome=["a", "b"] * 15)
    )
    browser.get(f"{embedded.url}/?dataset={api.upload(frame)['id']}")
    browser.type("[name=target]", "outcom")
    browser.wait_for_text("#target .refused", 'Did you mean "outcome"?')
    assert browser.values("#target-suggestions option") == ["outcome"]
    browser.type("[name=target]", "outcome")
    browser.wait_for_text("#plan dl", "400 columns")
    browser.type("#columns [type=search]", "X39")
    browser.press("#use-none")
    browser.wait_for_text("#plan dl", "389 columns")


def test_a_resolved_spec_is_tuned_and_extended_as_a_new_one_is(browser, embedded, api):
    frame = tables.mixed().assign(day=pd.date_range("2024-01-01", periods=90))
    dataset = api.upload(frame)["id"]
    earlier = api.run({"datasets": [dataset], "models": ["naive_bayes", "svm"]})
    browser.get(f"{embedded.url}/?experiment={earlier['id']}")
    browser.press("#again")
    settle(browser)
    for control in (
        "#add-model summary",
        "[data-kind=lightgbm]",
        "[name=tune-all]",
        "[data-column=day] input",
    ):
        browser.press(control)
    tuned = [{"kind": kind, "tune": "auto"} for kind in ("naive_bayes", "svm", "lightgbm")]
    features = [name for name in frame if name != "target"]
    expected = api.plan({"datasets": [{"id": dataset, "features": features}], "models": tuned})["spec"]
    assert api.plan(read_draft(browser))["spec"] == expected | {"reuse": False}


def test_a_patch_is_applied_as_the_standard_says(browser, embedded):
    random, keys = np.random.default_rng(0), ["a", "a/b", "~1", "", "__proto__", "0"]

    def make_document(depth):
        values = [
            make_document(depth - 1) if depth else float(random.integers(3))
            for _ in range(random.integers(4))
        ]
        return (
            values
            if random.random() < 0.5
            else dict(zip(map(str, random.permutation(keys)), values, strict=False))
        )

    pairs = [[{"spec": make_document(2)} for _ in range(2)] for _ in range(300)]
    cases = [(old, jsonpatch.make_patch(old, new).patch) for old, new in pairs]
    # Foldwise writes no move.
    cases = [case for case in cases if all(operation["op"] != "move" for operation in case[1])]
    browser.get(embedded.url)
    patched = browser.execute_async_script(APPLY_PATCHES, json.dumps(cases))
    expected = [jsonpatch.apply_patch(*case) for case in cases]
    assert len(cases) > 100
    assert json.dumps(json.loads(patched), sort_keys=True) == json.dumps(expected, sort_keys=True)


def test_a_run_starts_once_and_a_cancel_outlasts_the_polls(browser, embedded, api):
    browser.get(f"{embedded.url}/?dataset=iris")
    settle(browser)
    browser.press("#spec-editor summary")
    browser.type("#spec-text", json.dumps(SLEEPY | {"name": "pressed twice"}))
    browser.press("#apply-spec")
    browser.element("[data-model=tricks]")
    with network(browser, latency=500):
        ActionChains(browser).double_click(browser.element("#run")).perform()
        assert browser.value("#run") == "Starting…"
    browser.wait_for_text("[data-model=tricks]", "mean so far")
    (started,) = api.all_items("/v1/experiments", search="pressed twice")
    experiment = Experiment(api, started)

    browser.press(".brand")
    item = f'[data-id="{started["id"]}"]'
    cancel = browser.element(f"{item} button")
    ActionChains(browser).click_and_hold(cancel).perform()
    before = browser.value(f"{item} progress", "value")
    wait_until(lambda: browser.value(f"{item} progress", "value") > before)
    assert browser.switch_to.active_element == cancel
    ActionChains(browser).release().perform()
    experiment.wait("cancelled")

    # From here on by keyboard. The focus stays in the row whose button is gone.
    browser.wait_for_text(item, "cancelled")
    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    browser.element("#resume").send_keys(Keys.ENTER)
    browser.element("#cancel").send_keys(Keys.ENTER)
    browser.wait_for_text("main", "It was cancelled after")


def test_every_upload_can_be_found_told_apart_and_deleted(browser, embedded, api):
    ids = [api.upload(tables.mixed(rows=20 + extra), name="glass.data")["id"] for extra in range(22)]
    browser.get(f"{embedded.url}/?datasets&search=glass")
    browser.element("#uploads li")
    assert len(set(browser.values("#uploads li"))) == 20
    assert_fits_a_phone(browser)
    browser.press(".older")
    browser.wait_for_text(f'[data-id="{ids[0]}"]', "20 rows × 6 columns")
    browser.press(f"#delete-{ids[0]}")
    browser.press("dialog .danger")
    wait_until(lambda: len(browser.values("#uploads li")) == 1)
    checked(api.get(f"/v1/datasets/{ids[0]}"), 404)

    browser.press("#uploads li .title")
    settle(browser)
    browser.press("#test-file summary")
    browser.press(f'#test-file [data-id="{ids[-1]}"] button')
    browser.wait_for_text("#plan dl", "test_set")


@contextmanager
def network(browser, offline=False, latency=0):
    browser.set_network_conditions(offline=offline, latency=latency, throughput=10**8)
    try:
        yield
    finally:
        browser.delete_network_conditions()


def test_an_outage_is_said_in_words_until_it_ends(browser, embedded):
    browser.get(f"{embedded.url}/?dataset=iris")
    settle(browser)
    for act in (lambda: browser.press("#run"), lambda: browser.choose("metric", "accuracy")):
        with network(browser, offline=True):
            act()
            browser.wait_for_text("#outage", "does not answer")
        wait_until(lambda: "does not answer" not in browser.value("body"))
    browser.wait_for_text("#plan dl", "accuracy")
    assert browser.value("#run") == "Run"


def test_the_api_docs_need_no_other_host(browser, embedded):
    browser.get(f"{embedded.url}/docs")
    browser.wait_for_text("#swagger-ui", "report.html")
    assert_quiet_and_local(browser, embedded)


def test_a_test_files_spelling_of_the_classes_is_mended_with_one_button(browser, api, embedded):
    frame = tables.mixed()
    test = api.upload(tables.mixed(seed=1).assign(target=lambda other: other["target"] + "."))["id"]
    dataset = api.upload(frame)["id"]
    draft = {"datasets": [{"id": dataset, "test": {"id": test}}], "models": [{"kind": "lda"}]}
    browser.get(f"{embedded.url}/?dataset={dataset}")
    settle(browser)
    browser.execute_script("history.replaceState({draft: arguments[0]}, '')", json.dumps(draft))
    browser.refresh()
    browser.press(".notice.refused .fix")
    browser.wait_for_text("#plan-status", "Ready")
    assert read_draft(browser)["datasets"][0]["test"]["labels"] == {"ant.": "ant", "bee.": "bee"}
