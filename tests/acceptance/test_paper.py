"""The tables and pictures for a paper."""

import re
import shutil
import subprocess
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from foldwise.report import latex, markdown
from foldwise.report.grid import Grid, Row, Value
from foldwise.report.labels import as_one_line
from foldwise.report.overview import Overview
from tests.oracle import tables

SYMBOLS = r"[a]*b* & 5% #1 $x_y$ {z} ~^\ <i>|"
SCRIPTS = "好瓜 λ Привет ąé 🙂"
MODELS = ["lda", SYMBOLS, SCRIPTS, "stump", "broken", "baseline"]


@pytest.fixture(scope="module")
def experiment(api):
    models = [
        "lda",
        {"kind": "naive_bayes", "name": SYMBOLS},
        {"kind": "knn", "name": SCRIPTS},
        {"kind": "decision_tree", "name": "stump", "params": {"max_depth": 1}},
        {"kind": "tricks", "name": "broken", "params": {"does": "fail"}},
    ]
    datasets = ["iris", {"id": "wine", "name": "*wine*"}]
    return api.run({"datasets": datasets, "splits": [{"kind": "kfold", "folds": 3}], "models": models})


def fetch(experiment, name):
    return experiment.client.get(f"{experiment.url}/{name}").raise_for_status()


def read_cells(html):
    rows = re.findall("<tr>(.*?)</tr>", html, re.S)
    return [re.findall("<t[hd].*?>(.*?)</t[hd]>", row, re.S) for row in rows]


def render(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


def expect_marks(experiment, dataset):
    """Each scored model's value and mark, from the result tables."""
    summary = {name: row for name, row in experiment.summary(dataset=dataset).items() if row["rank"]}
    (best,) = (name for name, row in summary.items() if row["rank"] == 1)
    pairs = experiment.table("comparisons", dataset=dataset)
    verdicts = {frozenset((pair["model"], pair["other"])): pair["verdict"] for pair in pairs}
    marks = {"unclear": "tie", "equivalent": "tie", "better": "", "worse": "", None: "best"}
    return {
        name: (f"{row['test']['f1_macro']['value']:.3f}", marks[verdicts.get(frozenset((best, name)))])
        for name, row in summary.items()
    }


def test_markdown_marks_the_best_and_its_ties_by_the_verdicts(experiment):
    answer = fetch(experiment, "leaderboard.md")
    assert answer.headers["content-type"] == "text/markdown; charset=utf-8"
    header, *rows, ranks = read_cells(render(answer.text))
    assert list(map(unescape, header)) == ["Dataset", *MODELS]
    assert [row[0] for row in rows] == ["iris", "*wine*"]
    forms = {"best": "<strong>{}</strong>", "tie": "{}†", "": "{}"}
    for dataset, *cells in rows:
        expected = expect_marks(experiment, dataset)
        assert {mark for _, mark in expected.values()} == set(forms)
        assert dict(zip(MODELS, (cell.split()[0] for cell in cells), strict=True)) == {"broken": "failed"} | {
            name: forms[mark].format(value) for name, (value, mark) in expected.items()
        }
    score = experiment.summary(dataset="iris")["lda"]["test"]["f1_macro"]
    assert rows[0][1].endswith(f"[{score['low']:.3f}, {score['high']:.3f}]")
    mean_ranks = [f"{row['mean_rank']:.2f}" for row in experiment.table("rankings")]
    assert [re.sub("<.*?>|†", "", cell) for cell in ranks] == ["Mean rank", *mean_ranks, "–", "–"]


def test_latex_has_the_same_marks(experiment):
    text = fetch(experiment, "leaderboard.tex").text
    expected = [*expect_marks(experiment, "iris").values(), *expect_marks(experiment, "*wine*").values()]
    for mark, pattern in (("best", r"\\textbf\{(0\.\d+)\}"), ("tie", r"(0\.\d+)\\rlap")):
        assert sorted(re.findall(pattern, text)) == sorted(value for value, own in expected if own == mark)


@pytest.mark.slow
def test_the_report_of_several_datasets_opens_with_the_table(experiment):
    heading, table = experiment.report().split("<h2>")[1].split("</h2>")
    assert heading == "Scores"
    for value, mark in expect_marks(experiment, "iris").values():
        assert {"best": f"<b>{value}</b>", "tie": f"{value}<sup>†", "": f">{value}<small>"}[mark] in table


def test_a_table_names_a_critical_finding_and_each_split_has_its_own(api):
    frame = tables.mixed(rows=120).assign(leak=lambda rows: rows["target"])
    spec = {"datasets": [{"id": api.upload(frame)["id"], "target": "target"}], "models": ["decision_tree"]}
    text = fetch(api.run(spec | {"splits": ["holdout", "kfold"]}), "leaderboard.md").text
    assert re.findall("under (.*?) \\(seed", text) == [
        "stratified 10-fold cross-validation",
        "a stratified holdout of 30%",
    ]
    assert text.count("Critical findings stand against these scores: target_leak.") == 2


def test_nothing_is_marked_before_the_verdicts(api):
    models = ["lda", {"kind": "tricks", "params": {"sleep": 30}}]
    running = api.submit({"datasets": ["iris"], "splits": ["holdout"], "models": models})
    text = fetch(running, "leaderboard.md").text
    api.delete(running.url).raise_for_status()
    assert "unfinished" in text
    assert not re.search(r"\*\*|†", text)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text(st.sampled_from(list("ab_*`\\|<>&;#[]()!~ :\n好")) | st.characters()))
def test_any_name_stays_one_cell_of_plain_text_in_markdown(name):
    _, (cell, last) = read_cells(render(f"| a | b |\n|-|-|\n| {markdown.escape(name)} | end |\n"))
    assert "<" not in cell
    assert (unescape(cell), last) == (as_one_line(name).strip(), "end")


@pytest.fixture
def run_program(tmp_path):
    def run(*command):
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False
        )
        assert done.returncode == 0, done.stdout[-2000:]
        return done.stdout + done.stderr

    return run


@pytest.fixture
def typeset(tmp_path, run_program):
    """Compiles LaTeX with no package, and gives the log and the text of the PDF."""

    def compile_body(body, engine="pdflatex"):
        (tmp_path / "body.tex").write_text(body)
        (tmp_path / "paper.tex").write_text(
            r"\documentclass{article}\begin{document}\input{body}\end{document}"
        )
        log = run_program(engine, "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
        return log, run_program("pdftotext", "-layout", "paper.pdf", "-")

    return compile_body


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_the_latex_table_compiles_and_fits_the_page(experiment, typeset, engine):
    log, text = typeset(fetch(experiment, "leaderboard.tex").text, engine)
    assert not re.search("Overfull|too large", log)
    assert all(value in text for value, _ in expect_marks(experiment, "iris").values())
    assert "[a]*b* & 5% #1" in text
    assert ("[U+597D]" in text) == (engine == "pdflatex")


@pytest.mark.slow
def test_every_character_compiles(typeset):
    codes = [*range(0x600), *range(0x1E00, 0x2300), *range(0x3000, 0x3100), *range(0x1F600, 0x1F620)]
    log, _ = typeset(
        latex.write_latex([])
        + latex._OTHER_SCRIPTS
        + "\n\n".join(latex.escape(f"a{chr(code)}b") for code in codes)
    )
    assert "Missing character" not in log


@pytest.mark.slow
@pytest.mark.parametrize(("datasets", "models"), [(1, 60), (12, 9), (70, 5)])
def test_a_large_table_loses_no_value_over_the_edge_of_a_page(typeset, datasets, models):
    interval = "[0.123, 0.456]" * (datasets <= 12)
    rows = [
        Row(f"dataset {row}", [Value(f"{row}.{column:03}", "tie", interval) for column in range(models)])
        for row in range(1, datasets + 1)
    ]
    grid = Grid("Dataset", "Model", [f"random_forest(max_depth={depth})" for depth in range(models)], rows)
    log, text = typeset(latex.write_latex([Overview(grid, "Scores. " * 40)]))
    assert not re.search("Overfull|too large", log)
    assert {value.text for row in rows for value in row.values} <= set(re.findall(r"\d+\.\d{3}", text))
    assert set(re.findall(r"Table (\d+)", text)) == {"1"}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "font"), [("lda", "TrueType"), (SCRIPTS, "Type 3")])
def test_a_picture_is_a_sound_pdf_with_its_text(experiment, run_program, tmp_path, model, font):
    url = experiment.table("plots", kind="confusion", model=model)[0]["url"]
    answer = experiment.client.get(url.replace(".svg", ".pdf"))
    assert answer.headers["content-type"] == "application/pdf"
    (tmp_path / "picture.pdf").write_bytes(answer.content)
    text = run_program("pdftotext", "picture.pdf", "-")
    assert f"Confusion matrix of {model[:2]}" in text
    assert "Syntax" not in text
    assert font in run_program("pdffonts", "picture.pdf")
