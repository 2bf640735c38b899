"""Which pictures an experiment has. Listing them draws nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from foldwise.results.experiment import StoredExperiment
from foldwise.results.leaderboard import Entry, Leaderboard

REPORT = "report.html"
MARKDOWN = "leaderboard.md"
LATEX = "leaderboard.tex"

# The kinds of picture that each task has, beside those of tuning and of a whole dataset.
OF_EACH_MODEL = {"classification": "confusion", "regression": "residuals"}
_OF_DIAGNOSTICS = ("learning", "importance", "decision_boundary")
_OF_LEADERBOARD = {
    "classification": (
        "leaderboard",
        "roc",
        "precision_recall",
        "calibration",
        "threshold",
        *_OF_DIAGNOSTICS,
    ),
    "regression": ("leaderboard", "predicted_actual", *_OF_DIAGNOSTICS),
}


@dataclass(frozen=True)
class Picture:
    kind: str
    board: Leaderboard
    entries: list[Entry]  # The models in it.
    dataset: str | None
    split: str | None = None
    model: str | None = None
    # Of the first model that it could show, so that a name outlasts the run's progress.
    position: int | None = None
    is_of_sweep: bool = False
    absent: dict[str, str] = field(default_factory=dict)  # The models that it cannot show, with the reasons.

    @property
    def name(self) -> str:
        position = self.board.entries[0].link.position if self.position is None else self.position
        return f"{self.kind}-{'sweep-' if self.is_of_sweep else ''}{position}"


def list_pictures(experiment: StoredExperiment) -> Iterator[Picture]:
    if len(experiment.by_dataset) > 1:
        ranked = {row["split"] for row in experiment.read("rankings")}
        for board in next(iter(experiment.by_dataset.values())):
            if board.split in ranked:
                yield Picture("critical_difference", board, [], None, board.split)
    for dataset, boards in experiment.by_dataset.items():
        scored = [entry for board in boards for entry in board.models]
        if (len(boards) > 1 and scored) or any(_has_spread(entry) for entry in scored):
            yield Picture("splits", boards[0], scored, dataset)
        for board in boards:
            yield from _model_pictures(board)
            yield from _sweep_pictures(experiment, board)
            yield from _leaderboard_pictures(board)
        if boards[0].entries[0].has("projection"):
            yield Picture("projection", boards[0], boards[0].entries[:1], dataset)
        if any(spec["name"] == dataset and spec["features"] for spec in experiment.spec["datasets"]):
            yield Picture("features", boards[0], boards[0].entries[:1], dataset)


def _has_spread(entry: Entry) -> bool:
    return entry.score["basis"] == "mean" and entry.score["n"] > 1


def _leaderboard_pictures(board: Leaderboard) -> Iterator[Picture]:
    for kind in _OF_LEADERBOARD[board.task.kind]:
        # Each sweep has a picture of its own boundaries.
        every = board.members(None) if kind == "decision_boundary" else board.models
        reasons = {entry: _WHY_ABSENT[kind](entry) if kind in _WHY_ABSENT else None for entry in every}
        if entries := [entry for entry in every if not reasons[entry]]:
            absent = {entry.name: reason for entry in board.models if (reason := reasons.get(entry))}
            yield Picture(kind, board, entries, board.dataset, board.split, absent=absent)


def _lacks_scores(entry: Entry) -> str | None:
    return "for lack of scores" if entry.config.scores == "none" else None


def _lacks_probabilities(entry: Entry) -> str | None:
    return "for lack of probabilities" if entry.config.scores != "probability" else None


def _lacks_diagnostic(kind: str, entry: Entry) -> str | None:
    if entry.has(kind):
        return None
    own = (row for row in entry.experiment.diagnostics if (row.kind, row.link) == (kind, entry.link.position))
    match next((row.status for row in own), None):
        case None:
            return "as fitted outside Foldwise"
        case "failed":
            return "as the diagnostic failed"
        case _:
            return "as the diagnostic has not ended"


# For the kinds of picture that need more than predictions, why a model cannot be in one, if so.
_WHY_ABSENT: dict[str, Callable[[Entry], str | None]] = {
    "roc": _lacks_scores,
    "precision_recall": _lacks_scores,
    "calibration": _lacks_probabilities,
    "threshold": _lacks_scores,
    "learning": partial(_lacks_diagnostic, "learning_curve"),
    "importance": partial(_lacks_diagnostic, "importance"),
    "decision_boundary": partial(_lacks_diagnostic, "decision_boundary"),
}


def _sweep_pictures(experiment: StoredExperiment, board: Leaderboard) -> Iterator[Picture]:
    for sweep in experiment.sweeps.values():
        members = board.members(sweep)
        first = next((entry.link.position for entry in board.entries if entry.sweep is sweep), None)
        shown = {
            "validation": members,
            "decision_boundary": [entry for entry in members if entry.has("decision_boundary")],
        }
        for kind, entries in shown.items():
            if entries:
                yield Picture(kind, board, entries, board.dataset, board.split, sweep["name"], first, True)


def _model_pictures(board: Leaderboard) -> Iterator[Picture]:
    for entry in board.entries:
        if entry.has_succeeded:
            for kind in [*["validation"] * bool(entry.config.tune), OF_EACH_MODEL[board.task.kind]]:
                yield Picture(
                    kind, board, [entry], board.dataset, board.split, entry.name, entry.link.position
                )
