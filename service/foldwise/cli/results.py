"""An experiment's results as text for a terminal."""

import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from prettytable import PrettyTable

from foldwise.findings.finding import blocking_codes, gravest_first
from foldwise.findings.wording import explain_ranking_metric

Item = dict[str, Any]

_WIDEST = 110
_BOUNDS = {"min": "at least", "max": "at most"}


def printable(text: str) -> str:
    """The text with its control characters escaped, since one in a label could command the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def describe(
    experiment: Item, summary: Sequence[Item], findings: Sequence[Item], required: Sequence[Item]
) -> str:
    leaderboards = groupby(summary, lambda row: (row["dataset"], row["split"]))
    metric, datasets = experiment["spec"]["metric"], experiment["spec"]["datasets"]
    explanations = dict.fromkeys(
        explain_ranking_metric(metric, dataset["positive_label"]) for dataset in datasets
    )
    sections = [
        *("\n".join(_leaderboard(*where, list(rows), metric)) for where, rows in leaderboards),
        *(_wrap(explanation, indent="") for explanation in explanations),
        _wrap(experiment["conclusion"] or "", indent=""),
        _section("Findings", list(_findings(findings, summary))),
        _section("Requirements", [*map(_requirement, required), *_blocking(findings, experiment["spec"])]),
    ]
    return "\n\n".join(filter(None, sections))


def _leaderboard(dataset: str, split: str, rows: list[Item], metric: str) -> Iterator[str]:
    scored: Item = next((row["test"] for row in rows if row["test"]), {})
    # Accuracy says little where a class is rare, which is where these two are the default.
    second = {"average_precision": "roc_auc", "roc_auc": "average_precision"}.get(metric, "accuracy")
    beside = [second] if second != metric and second in scored else []
    table = PrettyTable(["rank", "model", metric, "95% interval", *beside], border=False, align="r")
    table.align["model"] = "l"
    for row in sorted(rows, key=lambda row: row["rank"] or len(rows) + 1):
        main, *others = ((row["test"] or {}).get(name, {}) for name in (metric, *beside))
        value = _number(main["value"]) if main else row["status"]
        interval = "" if main.get("low") is None else f"{_number(main['low'])} to {_number(main['high'])}"
        table.add_row(
            [
                row["rank"] or "",
                printable(row["model"]),
                value,
                interval,
                *(_number(score.get("value")) for score in others),
            ]
        )
    yield printable(f"{dataset}, {split}")
    yield from (line.rstrip() for line in table.get_string().splitlines())
    for row in rows:
        if cause := row["error"] or (row["test"] and row["test"][metric]["reason"]):
            yield _wrap(f"{row['model']}: {cause}")


def _findings(findings: Sequence[Item], summary: Sequence[Item]) -> Iterator[str]:
    """A line for each finding, the most severe first. It names the dataset or split if there are several."""
    varying = [key for key in ("dataset", "split") if len({row[key] for row in summary}) > 1]
    for finding in sorted(findings, key=lambda finding: gravest_first(finding["severity"])):
        where = ", ".join(finding[key] for key in varying if finding[key])
        yield f"{finding['severity']} ({finding['code']}){where and f' on {where}'}: {finding['message']}"


def _requirement(row: Item) -> str:
    bounds = " and ".join(
        f"{words} {row[bound]:g}" for bound, words in _BOUNDS.items() if row.get(bound) is not None
    )
    observed = "has no value" if row["observed"] is None else f"is {_number(row['observed'])}"
    return (
        f"{'met' if row['passed'] else 'NOT MET'}: {row['model']} on {row['dataset']}, {row['split']}: "
        f"{row['metric']} ({row['on']}) {observed}, and must be {bounds}. {row['reason'] or ''}"
    ).rstrip()


def _blocking(findings: Sequence[Item], spec: Item) -> Iterator[str]:
    for code in blocking_codes(findings, spec):
        yield f"NOT MET: the critical finding {code} stands. Mend its cause, or add it to the spec's `accept`."


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def _section(title: str, lines: Sequence[str]) -> str:
    return "\n".join([title, *(_wrap(f"- {line}") for line in lines)]) if lines else ""


def _wrap(text: str, indent: str = "  ") -> str:
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    return "\n".join(
        textwrap.fill(printable(line), width, subsequent_indent=indent, break_on_hyphens=False)
        for line in text.split("\n")
    )
