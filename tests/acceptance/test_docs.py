"""The examples of the README and the docs work as written."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from foldwise.cli.main import main
from foldwise.ingest import builtin
from tests.harness.defaults import BY_DEFAULT
from tests.harness.stacks import environment

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
PACKAGES = [ROOT / "service/foldwise", ROOT / "worker/foldwise_worker"]
# Their commands install, serve, close a service or run these tests. tests/operations does what they describe.
ONLY_PARSED = {"access", "deployment", "operations", "performance", "CONTRIBUTING"}
INTERPRETERS = {
    "sh": ["bash", "-euo", "pipefail", "-c", 'curl() { command curl --fail "$@"; }; source ./example'],
    "python": [sys.executable, "example"],
    "r": ["Rscript", "example"],
}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def table_for(dataset, models):
    """Has the columns and classes that a spec names."""
    group = dataset.get("group")
    classes = [*dataset.get("test", {}).get("labels", {}).values()] or ["Yes", "No"]
    makers = {
        "x": lambda row: row % 7 / 2,
        dataset.get("target"): lambda row: classes[row % 2],
        group.get("column") if isinstance(group, dict) else group: lambda row: f"{row % 25}_{row % 2}",
        dataset.get("order_by"): lambda row: row,
        dataset.get("weight"): lambda row: 1 + row % 3,
        **dict.fromkeys(dataset.get("segments", []), lambda row: "abc"[row % 3]),
        **{model.get("score_column"): lambda row: row / 100 for model in models if isinstance(model, dict)},
    }
    return pd.DataFrame({name: map(make, range(100)) for name, make in makers.items() if name})


def with_uploads(api, spec):
    for dataset in spec["datasets"]:
        if isinstance(dataset, dict) and dataset["id"] not in builtin.NAMES:
            table = table_for(dataset, spec.get("models", []))
            dataset["id"] = api.upload(table)["id"]
            if test := dataset.get("test"):
                respelled = {new: old for old, new in test.get("labels", {}).items()}
                test["id"] = api.upload(table.replace({dataset["target"]: respelled}))["id"]
    return spec


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "json", "text")], ids=lambda page: page.stem
)
def test_json_parses_and_every_spec_plans(api, page):
    texts = blocks(page, "json") + [text for text in blocks(page, "text") if text.startswith('{"datasets"')]
    for spec in (parsed for parsed in map(json.loads, texts) if "datasets" in parsed):
        assert api.plan(BY_DEFAULT | with_uploads(api, spec))["fits"] > 0


def test_every_command_and_make_target_exists():
    text = "".join(block for page in PAGES for block in blocks(page, "sh", "text"))
    targets = re.search(r"^\.PHONY: (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
    assert set(re.findall(r"^make ([\w-]+)", text, re.MULTILINE)) <= set(targets)
    lines = re.findall(r"(?:^|[(&] ?)foldwise ([^|)#\n]*)", text, re.MULTILINE)
    assert len(lines) > 10
    for words in map(shlex.split, lines):
        command = main
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        assert {word for word in words if word.startswith("--")} <= {
            name for param in command.params for name in param.opts
        }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert anchor in anchors, file


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert {ROOT / file for file in re.findall(r"\]\((.*?)\)", manual)} >= set(PAGES) - {ROOT / "README.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_paths_that_a_page_names_exist(page):
    paths = re.findall(r"`((?:\w+/)+(?:\w+\.(?:py|json|html|js))?)`", page.read_text())
    assert [path for path in paths if not any((top / path).exists() for top in (ROOT, *PACKAGES))] == []


def test_the_architecture_has_a_line_for_every_folder():
    listed = re.findall(
        r"^\| `(\w+)/` \|", (ROOT / "docs/internals/architecture.md").read_text(), re.MULTILINE
    )
    assert set(listed) == {init.parent.name for package in PACKAGES for init in package.glob("*/__init__.py")}


@pytest.fixture(scope="module")
def run_example(embedded, data, tmp_path_factory):
    """Runs a page's blocks of one language in order, with the files and variables that pages speak of."""
    folder = tmp_path_factory.mktemp("docs")
    for path in (data / "titanic.csv", data / "Telco-Customer-Churn.csv", ROOT / "examples"):
        (folder / path.name).symlink_to(path)
    wine = load_wine(as_frame=True).data
    wine.to_excel(folder / "churn.xlsx", index=False)
    for name in ("churn.csv.gz", "new.csv"):
        wine.to_csv(folder / name, index=False)
    experiment = embedded.client.run(
        {"datasets": ["wine"], "models": ["svm"], "diagnostics": ["final_model"]}
    )
    variables = environment(api_key="unused") | {
        "RUN": embedded.url + experiment.url,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
    }

    def run(page, language):
        if missing := [tool for tool in (INTERPRETERS[language][0], "curl", "jq") if not shutil.which(tool)]:
            pytest.skip(f"{' and '.join(missing)} not installed")
        # The service that `make run` would start is there.
        code = re.sub(r"^make .*", "", "".join(blocks(page, language)), flags=re.MULTILINE)
        (folder / "example").write_text(code.replace("http://127.0.0.1:8000", embedded.url))
        done = subprocess.run(
            INTERPRETERS[language], cwd=folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(
    ("page", "language"),
    [
        (page, language)
        for page in PAGES
        for language in INTERPRETERS
        if blocks(page, language) and page.stem not in ONLY_PARSED
    ],
    ids=lambda value: getattr(value, "stem", value),
)
def test_an_example_runs_and_prints_what_its_page_shows(run_example, api, page, language):
    if page.stem == "README":
        # The example then reuses this work, so that its one wait is enough on a busy machine.
        api.run(BY_DEFAULT | {"datasets": ["breast_cancer"]})
    printed = run_example(page, language)
    if (page.stem, language) == ("README", "sh"):
        (shown,) = (json.loads(text) for text in blocks(page, "text", "json") if '"conclusion"' in text)
        assert json.loads(printed)["conclusion"] == shown["conclusion"]
    elif page.stem in ("quickstart", "boosters"):
        assert all(text in printed for text in blocks(page, "text"))
