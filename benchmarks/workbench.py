"""The workbench in Chromium, with 10,000 experiments, and a table of 5,000 columns and 500 classes.

Each line gives the time from an action until the page shows its result, which includes the service's work, and the
longest time for which the page could not respond.
"""

import io
import secrets
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import insert, select

from foldwise.store import tables
from foldwise.store.database import Database
from tests.harness.browser import Browser
from tests.harness.client import wait_until
from tests.harness.stacks import Embedded

_EXPERIMENTS, _COLUMNS, _CLASSES, _ROWS = 10_000, 5_000, 500, 1_500
_WATCH_TASKS = """
window.tasks = [];
new PerformanceObserver((list) => tasks.push(...list.getEntries())).observe({ type: "long-animation-frame" });
"""
_AFTER_PAINT = """
const report = () => arguments[0](tasks.splice(0).map((task) => task.duration));
requestAnimationFrame(() => setTimeout(report, 20));
"""


def _copy_experiment(stack, experiment):
    """Fill the list with copies that share the experiment's cells, as reuse would make them, only sooner."""
    with Database(stack.settings()).write() as connection:
        query = select(tables.experiments).filter_by(id=experiment["id"])
        original = {**connection.execute(query).mappings().one(), "idempotency_key": None}
        numbers = range(original["number"] + 1, original["number"] + _EXPERIMENTS)
        copies = [
            {"number": number, "id": secrets.token_hex(8), "name": f"run {number}"} for number in numbers
        ]
        connection.execute(insert(tables.experiments), [original | copy for copy in copies])
        for table in (tables.uses, tables.links, tables.findings, tables.intervals):
            for row in (
                connection.execute(select(table).filter_by(experiment=original["number"])).mappings().all()
            ):
                connection.execute(insert(table), [{**row, "experiment": number} for number in numbers])


def _wide_table():
    values = np.random.default_rng(0).integers(100, size=(_ROWS, _COLUMNS - 1))
    labels = [f"class {row % _CLASSES}" for row in range(_ROWS)]
    file = io.BytesIO()
    pd.DataFrame(values).add_prefix("x").assign(target=labels).to_parquet(file)
    return file.getvalue()


def _time(browser, name, act, selector, text=""):
    started = time.perf_counter()
    act()
    wait_until(lambda: (shown := browser.value(selector)) is not None and text in shown, 600, name)
    seconds = time.perf_counter() - started
    # The browser reports only frames of over 50 ms.
    frames = browser.execute_async_script(_AFTER_PAINT)
    print(
        f"{name}: {seconds:.2f} s; longest frame {f'{max(frames):.0f}' if frames else 'under 50'} ms",
        flush=True,
    )


def _time_list(browser, url):
    def search(text):
        return lambda: browser.type("[type=search]", text)

    _time(browser, f"The list of {_EXPERIMENTS:,}", lambda: browser.get(url), ".experiment")
    _time(browser, "Its next page", lambda: browser.press(".older"), ".newer:enabled")
    _time(browser, "A search for the oldest", search("oldest"), ".experiment", "oldest")
    _time(browser, "A search that finds nothing", search("nowhere"), ".empty")


def _time_study(browser, url):
    _time(browser, f"The study of {_COLUMNS:,} columns", lambda: browser.get(url), ".preview")
    _time(browser, f"Its plan, with {_CLASSES} classes", lambda: None, ".classes")
    _time(
        browser,
        "Finding a column",
        lambda: browser.type("#columns [type=search]", "x4321"),
        "[data-column=x4321]",
    )
    _time(browser, "Leaving it out", lambda: browser.press("[data-column=x4321] input"), ".role", "left out")
    _time(browser, "Its new plan", lambda: None, "#plan dl", f"{_COLUMNS - 2:,} columns")
    _time(
        browser,
        "Choosing a time order",
        lambda: browser.type("[name=order_by]", "x4321"),
        ".role",
        "time order",
    )


def _time_experiment(browser, url):
    _time(browser, "Its experiment", lambda: browser.get(url), ".standings")
    _time(browser, "The resolved spec", lambda: browser.press("#spec-shown summary"), "#spec-text")
    _time(browser, "Change and run again", lambda: browser.press("#again"), ".models")


def report():
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as stack, Browser() as browser:
        client = stack.client
        client.timeout = None
        _copy_experiment(stack, client.run({"name": "oldest", "datasets": ["iris"]}))
        wide = client.upload(_wide_table())["id"]
        tree = {"kind": "decision_tree", "params": {"max_depth": 2, "max_features": 10}}
        experiment = client.run(
            {"datasets": [wide], "splits": [{"kind": "kfold", "folds": 3}], "models": [tree]}
        )
        browser.emulate()
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": _WATCH_TASKS})
        _time_list(browser, stack.url)
        _time_study(browser, f"{stack.url}/?dataset={wide}")
        _time_experiment(browser, f"{stack.url}/?experiment={experiment['id']}")


if __name__ == "__main__":
    report()
