"""Which pictures an experiment has. Listing them draws nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from foldwise.results.experiment import StoredExperiment
from foldwise.results.leaderboard import Entry, Leaderboard

REPORT = "report.html"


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
    with_scores = [entry for entry in board.models if entry.config.scores != "none"]
    shown = {
        "leaderboard": board.models,
        "roc": with_scores,
        "precision_recall": with_scores,
        "calibration": [entry for entry in with_scores if entry.config.scores == "probability"],
        "threshold": with_scores,
        "learning": [entry for entry in board.models if entry.has("learning_curve")],
        "importance": [entry for entry in board.models if entry.has("importance")],
        "decision_boundary": [entry for entry in board.members(None) if entry.has("decision_boundary")],
    }
    for kind, entries in shown.items():
        if entries:
            yield Picture(kind, board, entries, board.dataset, board.split)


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
            for kind in ("validation", "confusion") if entry.config.tune else ("confusion",):
                yield Picture(
                    kind, board, [entry], board.dataset, board.split, entry.name, entry.link.position
                )
