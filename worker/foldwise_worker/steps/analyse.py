"""The last step of an experiment: from its stored results to verdicts, findings and a conclusion."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import orjson

from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING
from foldwise.planning.feature_findings import feature_findings
from foldwise.spec.findings import Finding, blocking_codes, gravity
from foldwise.store import results
from foldwise.store.database import AnyRow
from foldwise.store.work import Analysis
from foldwise_worker.analysis.board import Board
from foldwise_worker.analysis.conclusion import conclude, main_of
from foldwise_worker.analysis.judging import Judged, judge_board
from foldwise_worker.analysis.model_findings import model_findings
from foldwise_worker.analysis.rankings import rank_models
from foldwise_worker.analysis.requirements import check_requirement
from foldwise_worker.analysis.segments import Segmenting, score_segments, weak_segment
from foldwise_worker.analysis.split_findings import split_findings
from foldwise_worker.boards import load_board
from foldwise_worker.steps.context import StepContext
from foldwise_worker.workspace import Workspace


def analyse(context: StepContext) -> None:
    workspace, experiment = context.workspace, context.experiment
    with workspace.database.read() as connection:
        spec = orjson.loads(results.get_spec(connection, experiment))
        links = results.list_summaries(connection, experiment)
        planned = [
            Finding.model_construct(**it.item) for it in results.list_findings(connection, experiment, {}, 0)
        ]
    analysis = Analysis(is_whole=all(link.status == "succeeded" for link in links))
    boards: list[Judged] = []
    for of_dataset in _runs(links, "dataset"):
        own = []
        for of_split in _runs(of_dataset, "split"):
            if finished := [link for link in of_split if link.status == "succeeded"]:
                failed = [link.model for link in of_split if link.status != "succeeded"]
                own.append(judge_board(replace(load_board(workspace, spec, finished), failed=failed)))
                _add_rows(analysis, own[-1], finished)
                _add_segments(analysis, workspace, spec, own[-1].board, finished)
            _add_requirements(analysis, spec["require"], own[-1] if finished else None, of_split)
        found = [*_of_features(workspace, of_dataset), *split_findings(own)]
        analysis.findings += sorted(
            found + [it for judged in own for it in model_findings(judged)], key=gravity
        )
        boards += own
    rankings = [
        item
        for split in dict.fromkeys(link.split for link in links)
        for item in rank_models([it.board for it in boards if it.board.split == split])
    ]
    analysis.rankings = [{"position": position, "item": item} for position, item in enumerate(rankings)]
    missing = {
        it["position"] for it in analysis.requirements if not all(line["passed"] for line in it["items"])
    }
    unmet = list(dict.fromkeys(link.model for link in links if link.position in missing))
    findings = planned + analysis.findings
    blocking = blocking_codes(map(dict, findings), spec)
    analysis.passed = not (missing or blocking) if analysis.requirements else None
    analysis.conclusion = conclude(boards, rankings, findings, unmet, blocking)
    if main := main_of(boards, findings):
        analysis.main_split = main.board.split
    context.results.analysis = analysis


def _runs(links: Sequence[AnyRow], field: str) -> Iterator[list[AnyRow]]:
    return (list(run) for _, run in groupby(links, attrgetter(field)))


def _of_features(workspace: Workspace, of_dataset: Sequence[AnyRow]) -> Iterator[Finding]:
    cells = {link.split: workspace.cell(link.cell) for link, *_ in _runs(of_dataset, "split")}
    # The rows of a test file follow the others, so where there are any, every split's folds index these.
    table = max((workspace.table(cell) for cell in cells.values()), key=lambda it: len(it.rows))
    folds = ((split, workspace.folds(cell)) for split, cell in cells.items())
    return feature_findings(of_dataset[0].dataset, table.rows, folds, table.loaded_numbers())


def _add_rows(analysis: Analysis, judged: Judged, links: Sequence[AnyRow]) -> None:
    """The store knows a model by its link's position, where the analysis goes by its place on the board."""
    positions, pairs = np.array([link.position for link in links]), judged.comparisons.pairs.copy()
    of_each = np.split(pairs, pairs["model"].searchsorted(np.arange(1, len(links))))
    pairs["model"], pairs["other"] = positions[pairs["model"]], positions[pairs["other"]]
    for link, intervals, own in zip(links, judged.intervals, of_each, strict=True):
        analysis.intervals.append({"position": link.position, "bounds": intervals})
        if len(own):
            analysis.comparisons.append(
                {"position": link.position, "method": judged.comparisons.method, "packed": own.tobytes()}
            )


def _add_requirements(
    analysis: Analysis, lines: Sequence[Mapping[str, Any]], judged: Judged | None, links: Sequence[AnyRow]
) -> None:
    for link in links:
        if items := [check_requirement(line, judged) for line in lines if line["model"] == link.model]:
            analysis.requirements.append({"position": link.position, "items": items})


def _add_segments(
    analysis: Analysis, workspace: Workspace, spec: Mapping[str, Any], board: Board, links: Sequence[AnyRow]
) -> None:
    names = next(it["segments"] for it in spec["datasets"] if it["name"] == board.dataset)
    rows = workspace.table(workspace.cell(links[0].cell)).rows
    columns = [_segmenting(rows, name) for name in dict.fromkeys(names)]
    for link, entry in zip(links, board.entries, strict=True) if columns else ():
        scorer, repeats = board.task.scorer(board.metrics, entry.config.scores), entry.held_out()
        by_column = [score_segments(column, scorer, repeats, board.metrics) for column in columns]
        analysis.segments.append(
            {"position": link.position, "items": [it for own in by_column for it in own]}
        )
        for column, items in zip(columns, by_column, strict=True):
            analysis.findings += weak_segment(board, entry, column, items, repeats[0])


def _segmenting(rows: Rows, name: str) -> Segmenting:
    column, of_row = rows.column(name), np.zeros(rows.numbers.max() + 1, dtype=np.intp)
    # A test file's rows come last, and so replace the training rows that have the same numbers.
    of_row[rows.numbers] = np.where(column.codes == MISSING, len(column.labels), column.codes)
    return Segmenting(name, [*column.labels, None], of_row)
