"""Chooses what a report's tables hold. The API has every row; a report has those that a reader can take in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from foldwise.catalog.learners import EXTERNAL, PREDICTIONS
from foldwise.evaluation.tasks import Classification
from foldwise.findings.finding import blocking_codes, gravest_first
from foldwise.findings.wording import explain_ranking_metric
from foldwise.results.experiment import StoredExperiment
from foldwise.results.gallery import OF_EACH_MODEL, Picture, list_pictures
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.store import datasets

MOST_DATASETS_IN_DETAIL = 3
_MOST_OF_A_KIND = 4
_MOST_ERRORS = 10
_MOST_SIDE_BY_SIDE = 3
_OTHER_METRICS = ("accuracy", "balanced_accuracy", "roc_auc", "f1_macro", "r2", "mae", "rmse")
_BESIDE = {
    **dict.fromkeys(("f1", "f2", "cost"), ("precision", "recall")),
    **dict.fromkeys(
        ("average_precision", "roc_auc"), ("roc_auc", "average_precision", "f1_macro", "balanced_accuracy")
    ),
}
_OPPOSITE = {"better": "worse", "worse": "better"}
_ORDER_OF_PICTURES = (
    "splits",
    "predicted_actual",
    "residuals",
    "validation",
    "decision_boundary",
    "confusion",
    "roc",
    "precision_recall",
    "calibration",
    "threshold",
    "learning",
    "importance",
    "projection",
    "features",
)


@dataclass(frozen=True)
class FindingGroup:
    """The findings with one code: the gravest is shown, and the others can be unfolded."""

    first: Item
    others: list[Item]


@dataclass(frozen=True)
class ChosenPictures:
    """The report's pictures, by the section that they stand in."""

    ranks: list[Picture]
    leaderboards: list[Picture]
    details: list[Picture]
    left_out: list[Picture]  # Of the details, since better models fill the room for their kind.


def findings(experiment: StoredExperiment) -> list[FindingGroup]:
    mains = {dataset: experiment.main_board(dataset) for dataset in experiment.by_dataset}

    def order(finding: Item) -> tuple[int, bool, bool]:
        main = mains[finding["dataset"]]
        is_of_best = finding["model"] in (None, *(entry.name for entry in main.models[:1]))
        return (
            gravest_first(finding["severity"]),
            finding["split"] not in (None, main.split),
            not is_of_best,
        )

    by_code: dict[str, list[Item]] = {}
    for finding in sorted(experiment.read("findings"), key=order):
        by_code.setdefault(finding["code"], []).append(finding)
    return [FindingGroup(first, others) for first, *others in by_code.values()]


def blocking(experiment: StoredExperiment) -> list[str]:
    return blocking_codes(experiment.read("findings"), experiment.spec)


def boards(experiment: StoredExperiment) -> Iterator[Leaderboard]:
    """Yield the leaderboards, with each dataset's main one first."""
    for dataset, own in experiment.by_dataset.items():
        main = experiment.main_board(dataset)
        yield from sorted(own, key=lambda board: board is not main)


def other_metrics(experiment: StoredExperiment) -> list[str]:
    first = _BESIDE.get(experiment.metric, ())
    applicable = experiment.boards[0].metrics
    wanted = dict.fromkeys([*first, *_OTHER_METRICS, *applicable])
    return [name for name in wanted if name != experiment.metric and name in applicable][:3]


def is_timed(entry: Entry) -> bool:
    """Tell whether a model's times are known. One that was fitted elsewhere would look the fastest of all."""
    return entry.config.kind not in (EXTERNAL, PREDICTIONS)


def explain_metric(board: Leaderboard) -> str:
    positive = board.task.positive
    return explain_ranking_metric(board.metric, None if positive is None else board.task.classes[positive])


def against_leader(board: Leaderboard) -> list[Item]:
    """List each other model's comparison with the best, turned so that the best comes first."""
    if not board.models:
        return []
    leader, found = board.models[0].name, {}
    for row in board.models[0].experiment.read("comparisons", dataset=board.dataset, split=board.split):
        if row["model"] == leader:
            found[row["other"]] = row
        elif row["other"] == leader:
            found[row["model"]] = _swap_sides(row)
    return [found[entry.name] for entry in board.ranked if entry.name in found]


def _swap_sides(row: Item) -> Item:
    pairs = (("difference", "difference"), ("low", "high"), ("high", "low"))
    negated = {name: None if row[old] is None else -row[old] for name, old in pairs}
    verdict = _OPPOSITE.get(row["verdict"], row["verdict"])
    return row | negated | {"model": row["other"], "other": row["model"], "verdict": verdict}


def detailed(experiment: StoredExperiment) -> list[Leaderboard]:
    mains = (experiment.main_board(dataset) for dataset in experiment.by_dataset)
    return list(islice((board for board in mains if board.models), MOST_DATASETS_IN_DETAIL))


def pictures(experiment: StoredExperiment) -> ChosenPictures:
    every, mains = list(list_pictures(experiment)), detailed(experiment)
    shown, left_out = [], []
    for board in mains:
        own = [
            picture
            for picture in every
            if picture.dataset == board.dataset and _is_worth_showing(picture, board)
        ]
        for kind in _ORDER_OF_PICTURES:
            of_kind = sorted((picture for picture in own if picture.kind == kind), key=_find_best_rank)
            shown += of_kind[:_MOST_OF_A_KIND]
            left_out += of_kind[_MOST_OF_A_KIND:]
    return ChosenPictures(
        ranks=[picture for picture in every if picture.kind == "critical_difference"],
        leaderboards=[
            picture for picture in every if picture.kind == "leaderboard" and picture.board in mains
        ],
        details=shown,
        left_out=left_out,
    )


def _find_best_rank(picture: Picture) -> float:
    return min(entry.rank or math.inf for entry in picture.entries)


def _is_worth_showing(picture: Picture, main: Leaderboard) -> bool:
    if picture.kind in OF_EACH_MODEL.values():
        return picture.entries[0] is main.models[0]
    if (
        picture.kind in ("precision_recall", "calibration", "threshold")
        and main.models[0].job.task.positive is None
    ):
        return False
    # Boundaries are made under the first split only.
    return picture.split in (None, main.split) or picture.kind == "decision_boundary"


def side_by_side(board: Leaderboard) -> list[Entry]:
    return board.models[:_MOST_SIDE_BY_SIDE]


def classes(board: Leaderboard) -> list[tuple[Item, ...]]:
    return list(zip(*(entry.read("classes") for entry in side_by_side(board)), strict=True))


def segments(board: Leaderboard) -> list[tuple[str, list[tuple[Item, ...]]]]:
    rows = zip(*(entry.read("segments") for entry in side_by_side(board)), strict=True)
    return [(column, list(run)) for column, run in groupby(rows, lambda row: row[0]["column"])]


def worst_errors(board: Leaderboard) -> list[Item]:
    """List the best model's worst errors. A row that several repeats got wrong stands once."""
    distinct: dict[int, Item] = {}
    for error in board.models[0].read("predictions", wrong=True):
        distinct.setdefault(error["row"], error)
        if len(distinct) == _MOST_ERRORS:
            break
    return list(distinct.values())


def sources(experiment: StoredExperiment) -> Iterator[Item]:
    for dataset in experiment.spec["datasets"]:
        files = {"": dataset["id"]} | ({", test file": dataset["test"]["id"]} if dataset["test"] else {})
        for role, dataset_id in files.items():
            stored = datasets.get(experiment.connection, dataset_id)
            yield {"name": dataset["name"] + role, "sha256": stored.sha256}


def priced(task: Classification) -> list[tuple[int, int, float]]:
    """List actual class, predicted class and cost, for the spec's costs and for both errors of two classes."""
    errors = {(0, 1): 1.0, (1, 0): 1.0} if len(task.classes) == 2 else {}
    given = {(actual, predicted): cost for actual, predicted, cost in task.costs or []}
    return sorted(((a, b, cost) for (a, b), cost in (errors | given).items()), key=lambda error: -error[2])
