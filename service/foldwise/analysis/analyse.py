"""Analyses an experiment whose models have all ended. Start reading the package here."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from foldwise.analysis.conclusion import choose_main, conclude
from foldwise.analysis.judging import Judgement, ReadRows, judge, read_design
from foldwise.analysis.methods import describe_methods
from foldwise.analysis.over_datasets import rank_over_datasets
from foldwise.analysis.requirements import check_requirement
from foldwise.analysis.segments import read_segment_column, score_segments
from foldwise.findings.finding import Finding, blocking_codes
from foldwise.findings.patches import SpecPart
from foldwise.findings.registry import by_gravity, run_checks
from foldwise.findings.stages import (
    DatasetFeatures,
    FoldFeatures,
    RelatedRows,
    ScoredDataset,
    ScoredLearner,
    ScoredModel,
    ScoredSegments,
    ScoredSplit,
    Stage,
)
from foldwise.results.experiment import StoredExperiment
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.store.work import Analysis

if TYPE_CHECKING:
    from foldwise.dependence.relations import Relations
    from foldwise.evaluation.data.rows import Rows
    from foldwise.evaluation.splits.folds import Folds
    from foldwise.evaluation.survey import Survey


class DataReader(Protocol):
    """Reads what the analysis needs of the dataset on which an entry was fitted."""

    def rows(self, entry: Entry) -> "Rows": ...

    def folds(self, entry: Entry) -> "Folds": ...

    def survey(self, entry: Entry) -> "Survey": ...

    def relations(self, entry: Entry) -> "Relations": ...


def analyse_experiment(experiment: StoredExperiment, data: DataReader) -> Analysis:
    analysis = Analysis(is_whole=all(entry.has_succeeded for entry in experiment.entries))
    planned = [Finding.model_construct(**item) for item in experiment.read("findings")]
    judgements: list[Judgement] = []
    for boards in experiment.by_dataset.values():
        own = [judge(board, read_design(board, data.rows)) for board in boards if board.finished]
        for judgement in own:
            _add_verdicts(analysis, judgement)
            _add_segments(analysis, judgement, data)
        found = _check_features(boards, data, planned)
        found = [*found, *run_checks(*_score_stages(own, found))]
        analysis.findings += sorted(found, key=by_gravity)
        judgements += own
    rankings = rank_over_datasets(judgements)
    items = (item for ranking in rankings for item in ranking.list_items())
    analysis.rankings = [{"position": position, "item": item} for position, item in enumerate(items)]
    analysis.methods = describe_methods(judgements, rankings)
    by_board = {judgement.board: judgement for judgement in judgements}
    unmet = _add_requirements(analysis, experiment, by_board, data.rows)
    findings = planned + analysis.findings
    blocking = blocking_codes(map(dict, findings), experiment.spec)
    analysis.passed = not (unmet or blocking) if analysis.requirements else None
    analysis.conclusion = conclude(judgements, rankings, findings, unmet, blocking)
    if main := choose_main(judgements, findings):
        analysis.main_split = main.board.split
    return analysis


def _check_features(boards: Sequence[Leaderboard], data: DataReader, planned: list[Finding]) -> list[Finding]:
    experiment, name = boards[0].experiment, boards[0].dataset
    # The rows of a test file follow the others, so where there are any, every split's folds index these.
    longest = max((board.entries[0] for board in boards), key=lambda entry: len(data.rows(entry)))
    spec, survey, related = SpecPart(experiment.spec), data.survey(longest), list[Finding]()
    folds = {board.split: partial(data.folds, board.entries[0]) for board in boards}
    if not experiment.row.relations_checked:
        related += run_checks(RelatedRows(spec, name, data.relations(longest), folds))
    by_split = (
        FoldFeatures(spec, name, survey, split, load, planned + related) for split, load in folds.items()
    )
    return [*related, *run_checks(DatasetFeatures(spec, name, survey), *by_split)]


def _score_stages(of_dataset: Sequence[Judgement], earlier: Sequence[Finding]) -> list[Stage]:
    scored = [judgement for judgement in of_dataset if judgement.board.models]
    stages: list[Stage] = [ScoredDataset(scored, earlier)] if scored else []
    for judgement in scored:
        stages.append(ScoredSplit(judgement))
        for entry in judgement.board.entries:
            if entry.rank and not entry.link.is_baseline:
                stages.append(ScoredModel(judgement, entry))
                if entry.config.reads_features:
                    stages.append(ScoredLearner(judgement, entry))
    return stages


def _add_verdicts(analysis: Analysis, judgement: Judgement) -> None:
    """Add the intervals and comparisons. The store knows a model by its position in the whole experiment."""
    positions = np.array([entry.link.position for entry in judgement.board.finished])
    pairs, method = judgement.comparisons.pack(), judgement.comparisons.method
    by_model = np.split(pairs, pairs["model"].searchsorted(np.arange(1, len(positions))))
    pairs["model"], pairs["other"] = positions[pairs["model"]], positions[pairs["other"]]
    for position, bounds, own in zip(positions.tolist(), judgement.intervals.values(), by_model, strict=True):
        analysis.intervals.append({"position": position, "bounds": bounds})
        if len(own):
            analysis.comparisons.append({"position": position, "method": method, "packed": own.tobytes()})


def _add_segments(analysis: Analysis, judgement: Judgement, data: DataReader) -> None:
    board = judgement.board
    spec = next(dataset for dataset in board.experiment.spec["datasets"] if dataset["name"] == board.dataset)
    rows = data.rows(board.finished[0])
    columns = [read_segment_column(rows, name) for name in dict.fromkeys(spec["segments"])]
    for entry in board.finished if columns else ():
        scorer, repeats, items = board.task.scorer(board.metrics, entry.config.scores), entry.held_out(), []
        for column in columns:
            segments = score_segments(column, scorer, repeats, board.metrics)
            items += segments
            if entry.rank and not entry.link.is_baseline:
                analysis.findings += run_checks(
                    ScoredSegments(judgement, entry, column, segments, repeats[0])
                )
        analysis.segments.append({"position": entry.link.position, "items": items})


def _add_requirements(
    analysis: Analysis,
    experiment: StoredExperiment,
    judgements: Mapping[Leaderboard, Judgement],
    read_rows: ReadRows,
) -> list[str]:
    """Add the outcome of each requirement, and give the names of the models that miss one."""
    unmet = []
    for entry in experiment.entries:
        lines = (line for line in experiment.spec["require"] if line["model"] == entry.name)
        if items := [
            check_requirement(line, entry, judgements.get(entry.board), read_rows) for line in lines
        ]:
            analysis.requirements.append({"position": entry.link.position, "items": items})
            if not all(item["passed"] for item in items):
                unmet.append(entry.name)
            # An equal experiment must not copy this outcome, since the earlier one may be readable by then.
            if any(item["against_experiment"] and item["observed"] is None for item in items):
                analysis.is_whole = False
    return list(dict.fromkeys(unmet))
