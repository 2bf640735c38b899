"""The last step of an experiment: from its stored results to verdicts, findings and a conclusion."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import numpy as np
import orjson

from foldwise.planning.feature_findings import feature_findings
from foldwise.spec.findings import Finding, gravity
from foldwise.store import results
from foldwise.store.database import AnyRow
from foldwise.store.work import Analysis
from foldwise_worker.analysis.conclusion import conclude
from foldwise_worker.analysis.judging import Judged, judge_board
from foldwise_worker.analysis.model_findings import model_findings
from foldwise_worker.analysis.rankings import rank_models
from foldwise_worker.analysis.split_findings import split_findings
from foldwise_worker.boards import load_board
from foldwise_worker.workspace import Workspace


def analyse(workspace: Workspace, experiment: int) -> Analysis:
    with workspace.database.read() as connection:
        spec = orjson.loads(results.spec_of(connection, experiment))
        links = results.summaries_of(connection, experiment)
        planned = [
            Finding.model_construct(**it.item) for it in results.findings_of(connection, experiment, {}, 0)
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
    analysis.conclusion = conclude(boards, rankings, planned + analysis.findings)
    return analysis


def _runs(links: Sequence[AnyRow], field: str) -> Iterator[list[AnyRow]]:
    return (list(run) for _, run in groupby(links, attrgetter(field)))


def _of_features(workspace: Workspace, of_dataset: Sequence[AnyRow]) -> Iterator[Finding]:
    cells = {link.split: workspace.cell(link.cell, link.key) for link, *_ in _runs(of_dataset, "split")}
    rows = workspace.table(next(iter(cells.values()))).rows
    folds = ((split, workspace.folds(cell)) for split, cell in cells.items())
    return feature_findings(of_dataset[0].dataset, rows, folds)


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
