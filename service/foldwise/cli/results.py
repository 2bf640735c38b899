"""An experiment's results as text for a terminal."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from prettytable import PrettyTable

from foldwise.findings.finding import blocking_codes, gravest_first
from foldwise.findings.wording import explain_ranking_metric
from foldwise_client.display import describe_requirement
from foldwise_client.leaderboards import Leaderboard, list_leaderboards, printable

Item = dict[str, Any]

_WIDEST = 110


def describe(
    experiment: Item, summary: Sequence[Item], findings: Sequence[Item], required: Sequence[Item]
) -> str:
    metric, datasets = experiment["spec"]["metric"], experiment["spec"]["datasets"]
    explanations = dict.fromkeys(
        explain_ranking_metric(metric, dataset["positive_label"]) for dataset in datasets
    )
    sections = [
        *map(_leaderboard, list_leaderboards(summary, metric)),
        *(_wrap(explanation, indent="") for explanation in explanations),
        _wrap(experiment["conclusion"] or "", indent=""),
        _section("Findings", list(_findings(findings, summary))),
        _section(
            "Requirements", [*map(describe_requirement, required), *_blocking(findings, experiment["spec"])]
        ),
    ]
    return "\n\n".join(filter(None, sections))


def _leaderboard(board: Leaderboard) -> str:
    table = PrettyTable(board.header, border=False, align="r")
    table.align["model"] = "l"
    table.add_rows(board.rows)
    lines = (line.rstrip() for line in table.get_string().splitlines())
    return "\n".join([board.title, *lines, *map(_wrap, board.remarks)])


def _findings(findings: Sequence[Item], summary: Sequence[Item]) -> Iterator[str]:
    """A line for each finding, the most severe first. It names the dataset or split if there are several."""
    varying = [key for key in ("dataset", "split") if len({row[key] for row in summary}) > 1]
    for finding in sorted(findings, key=lambda finding: gravest_first(finding["severity"])):
        where = ", ".join(finding[key] for key in varying if finding[key])
        yield f"{finding['severity']} ({finding['code']}){where and f' on {where}'}: {finding['message']}"


def _blocking(findings: Sequence[Item], spec: Item) -> Iterator[str]:
    for code in blocking_codes(findings, spec):
        yield f"NOT MET: the critical finding {code} stands. Mend its cause, or add it to the spec's `accept`."


def _section(title: str, lines: Sequence[str]) -> str:
    return "\n".join([title, *(_wrap(f"- {line}") for line in lines)]) if lines else ""


def _wrap(text: str, indent: str = "  ") -> str:
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    return "\n".join(
        textwrap.fill(printable(line), width, subsequent_indent=indent, break_on_hyphens=False)
        for line in text.split("\n")
    )
