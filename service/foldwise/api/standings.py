"""One leaderboard as it stands, ready to show: ranked, with each model's progress and its verdict."""

import math
from functools import partial
from typing import Literal

from pydantic import Field

from foldwise.refusal import Refusal, quote, suggest
from foldwise.report.sections import against_leader
from foldwise.results.experiment import StoredExperiment
from foldwise.results.items import Answer, Item
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.store.database import AnyRow
from foldwise.store.progress import count_folds
from foldwise.store.status import Status


class Standing(Answer):
    model: str = Field(examples=["svm"])
    is_baseline: bool
    status: Status
    error: str | None
    folds: int = Field(description="Over all repeats.")
    folds_done: int
    mean_so_far: float | None = Field(
        description="Of the folds that are done, until the model has succeeded. Null if it failed."
    )
    rank: int | None
    value: float | None = Field(description="As in `summary`, and so are `low`, `high` and `fit_seconds`.")
    low: float | None
    high: float | None
    fit_seconds: float | None
    leader_is: Literal["better", "worse", "equivalent", "unclear"] | None = Field(
        description="The leader's verdict against this model. Null for the leader, and until every model has ended."
    )


class Standings(Answer):
    dataset: str = Field(examples=["iris"])
    split: str = Field(examples=["kfold"])
    metric: str = Field(examples=["f1_macro"])
    direction: Literal["higher", "lower"] = Field(description="Which is better.")
    leader: str | None = Field(description="The best model so far. It is never the baseline.")
    entries: list[Standing] = Field(description="The best first, by `value` or else by `mean_so_far`.")


def describe_standings(experiment: StoredExperiment, dataset: str | None, split: str | None) -> Item:
    board = _find_board(experiment, dataset, split)
    place = {"dataset": board.dataset, "split": board.split}
    progress = count_folds(experiment.connection, experiment.row.number, board.metric, **place)
    verdicts = {row["other"]: row["verdict"] for row in against_leader(board)}
    entries = [
        _describe_entry(entry, progress[entry.link.position]) | {"leader_is": verdicts.get(entry.name)}
        for entry in (*board.ranked, *(entry for entry in board.entries if entry.rank is None))
    ]
    if any(entry["mean_so_far"] is not None for entry in entries):
        entries.sort(key=partial(_loss_so_far, sign=board.sign))
    return place | {
        "metric": board.metric,
        "direction": board.measure.direction,
        "leader": board.models[0].name if board.models else None,
        "entries": entries,
    }


def _loss_so_far(entry: Item, sign: float) -> float:
    score = entry["mean_so_far"] if entry["value"] is None else entry["value"]
    return math.inf if score is None else -sign * score


def _find_board(experiment: StoredExperiment, dataset: str | None, split: str | None) -> Leaderboard:
    dataset = next(iter(experiment.by_dataset)) if dataset is None else dataset
    _check_name("dataset", dataset, list(experiment.by_dataset))
    if split is None:
        return experiment.main_board(dataset)
    boards = {board.split: board for board in experiment.by_dataset[dataset]}
    _check_name("split", split, list(boards))
    return boards[split]


def _check_name(parameter: str, name: str, known: list[str]) -> None:
    if name not in known:
        detail = f"{quote(name)} is not a {parameter} of this experiment. {suggest(name, known)}"
        raise Refusal.at(f"/query/{parameter}", detail)


def _describe_entry(entry: Entry, progress: AnyRow) -> Item:
    link, score = entry.link, (entry.test or {}).get(entry.board.metric, {})
    return {
        "model": entry.name,
        "is_baseline": link.is_baseline,
        "status": link.status,
        "error": link.error,
        "folds": progress.folds,
        "folds_done": progress.folds_done,
        "mean_so_far": progress.mean,
        "rank": entry.rank,
        **{name: score.get(name) for name in ("value", "low", "high")},
        "fit_seconds": link.summary and link.summary["fit_seconds"],
    }
