"""The report in a real browser: on a phone, in a dark scheme and on paper."""

import base64
import re
import shutil
import subprocess

import pytest

from tests.harness.browser import PROGRAMS, Browser
from tests.oracle import tables

pytestmark = pytest.mark.slow

LONG_WORD = "Customers_who_left_within_the_first_ninety_days_of_their_contract"
PHONE = 360


@pytest.fixture(scope="module")
def experiment(local):
    """Long names, wide tables, and one finding on enough datasets to be folded."""
    frame = tables.mixed(rows=60).replace({"ant": LONG_WORD})
    upload = local.upload(frame)["id"]
    datasets = [{"id": upload, "name": name, "segments": ["colour"]} for name in (LONG_WORD, "b", "c", "d")]
    models = [
        "logistic_regression",
        {"kind": "decision_tree", "sweep": {"min_samples_leaf": [1, 5]}},
        "naive_bayes",
    ]
    require = [{"model": "logistic_regression", "min": 0.99}]
    return local.run({"datasets": datasets, "splits": ["holdout"], "models": models, "require": require})


@pytest.fixture(scope="module")
def show(experiment, tmp_path_factory):
    if not all(map(shutil.which, (*PROGRAMS, "pdftotext"))):
        pytest.skip("chromium, chromedriver and pdftotext are not installed")
    file = tmp_path_factory.mktemp("report") / "report.html"
    file.write_text(experiment.report())
    with Browser() as browser:

        def open_report(width, scheme="light"):
            screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            browser.get(file.as_uri())
            return browser

        yield open_report


def measure(browser, selector, expression):
    """An expression of `element`, for each that is shown."""
    values = browser.execute_script(
        f"return [...document.querySelectorAll(arguments[0])].filter(element => element.checkVisibility())"
        f".map(element => {expression})",
        selector,
    )
    assert values, selector
    return values


def test_the_report_fits_a_phone(show):
    browser = show(PHONE)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE
    # Every verdict can be read without scrolling.
    assert max(measure(browser, ".tag", "element.getBoundingClientRect().right")) <= PHONE
    lines = """{
        const range = document.createRange();
        range.selectNodeContents(element);
        return [element.textContent.trim(), new Set([...range.getClientRects()].map(box => box.top)).size];
    }"""
    assert {count for name, count in measure(browser, "td.name", lines) if name == "logistic_regression"} == {
        1
    }
    # A picture's smallest text, of 7.5 points, is shown at no less than about that size.
    assert min(measure(browser, "img", "element.width / element.naturalWidth")) > 0.95


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_its_ground(show, scheme):
    colours = """{
        let ground = element;
        while (getComputedStyle(ground).backgroundColor.startsWith("rgba")) ground = ground.parentElement;
        return [getComputedStyle(element).color, getComputedStyle(ground).backgroundColor];
    }"""
    for pair in measure(show(1000, scheme), "p, td, th, small, summary, pre, .tag", colours):
        ink, ground = (find_luminance(colour) + 0.05 for colour in pair)
        assert (ink / ground if scheme == "dark" else ground / ink) >= 4.5, pair


def find_luminance(colour):
    """As WCAG defines it."""
    channels = (int(number) / 255 for number in re.findall(r"\d+", colour))
    linear = (value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels)
    return sum(weight * value for weight, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def test_folded_findings_unfold(show):
    browser = show(1000)
    before = len(measure(browser, ".findings .note", "1"))
    browser.find_element("css selector", ".findings summary").click()
    assert len(measure(browser, ".findings .note", "1")) > before


def test_the_printed_report_holds_every_finding(show, experiment):
    browser = show(1000)
    assert measure(browser, ".findings details", "element.open")[0] is False
    pdf = base64.b64decode(browser.print_page())
    text = subprocess.run(
        ["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True
    ).stdout.decode()
    # Without each page's number, which can stand in the middle of a finding.
    printed = re.sub(r"\s", "", re.sub(r"\d+\s*\f", "", text))
    for finding in experiment.table("findings"):
        whole = f"{finding['message']} {finding['dataset']} · {finding['code']}"
        assert re.sub(r"[\s`]", "", whole) in printed
