"""What stops a model and can be known before a fit."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.planning.columns import columns_with
from foldwise.planning.job import Role, Scoring
from foldwise.planning.models import ModelPlan
from foldwise.planning.rows import Rows
from foldwise.planning.splits import SplitPlan
from foldwise.planning.widths import encoded_widths
from foldwise.refusal import Refusal, quote
from foldwise.spec.learners import LEARNERS
from foldwise.spec.metrics import METRICS, Codes

Obstacle = tuple[str, str]  # A setting, and what is wrong with it.


@dataclass(frozen=True)
class Room:
    """What the training parts of a split, or its inner ones, have to offer."""

    rows: Rows
    parts: list[Codes]
    called: str

    @cached_property
    def fewest_rows(self) -> int:
        return min(len(part) for part in self.parts)

    @cached_property
    def fewest_columns(self) -> int:
        return min(sum(encoded_widths(self.rows, part)) for part in self.parts)

    @cached_property
    def all_columns(self) -> int:
        return sum(encoded_widths(self.rows, np.arange(len(self.rows))))


def rooms_of(split: SplitPlan) -> Callable[[ModelPlan], Room]:
    rows, where = split.dataset.rows, f"of {quote(split.dataset.name)} under {quote(split.name)}"
    outer = Room(rows, list(split.training_parts()), f"the smallest training part {where}")
    if split.inner is None:
        return lambda model: outer
    inner = Room(rows, split.inner.training_parts, f"the smallest inner training part {where}")
    return lambda model: inner if model.setup.needs_inner_folds else outer


def check_model(model: ModelPlan, room: Room, metric: str) -> None:
    """Refuses a model if none of its candidates can be fitted. If some can, the others fail alone."""
    kind = model.setup.kind
    if (
        model.setup.tune
        and METRICS[metric].needs == "probabilities"
        and LEARNERS[kind].scores != "probability"
    ):
        raise Refusal.at(
            f"/models/{model.position}/tune",
            f"{kind} gives no probabilities, so it cannot be tuned by {metric}. Choose another `metric`.",
        )
    first: Obstacle | None = None
    for tuned in model.candidates:
        obstacle = next(_obstacles(kind, model.setup.settings | tuned, room), None)
        if obstacle is None:
            return
        first = first or obstacle
    if first:
        raise Refusal.at(model.pointer(first[0]), first[1])


def check_threshold(model: ModelPlan, scoring: Scoring, metric: str) -> None:
    threshold, at = model.setup.threshold, f"/models/{model.position}/threshold"
    if threshold is None:
        return
    if scoring.positive is None:
        raise Refusal.at(
            at, f"A threshold needs two classes, and there are {len(scoring.classes)}. Leave it out."
        )
    if threshold == "tune":
        if METRICS[metric].needs != "counts":
            raise Refusal.at(
                at, f"No threshold changes {metric}, so it cannot choose one. Use a `metric` like f1 or cost."
            )
    elif scoring.scores == "probability" and not 0 <= threshold <= 1:
        raise Refusal.at(at, f"{threshold:g} is no probability, which is what this model scores. Use 0 to 1.")
    elif scoring.scores == "decision" and model.setup.external and model.written.threshold is None:
        raise Refusal.at(
            at, "The scores are not all between 0 and 1, so 0.5 is no default. Give a `threshold`."
        )


def _obstacles(kind: str, settings: Mapping[str, Any], room: Room) -> Iterator[Obstacle]:
    learner = LEARNERS[kind]
    for clash in learner.clashes:
        if clash.applies(settings):
            yield clash.param, f"{clash.param} is {quote(settings[clash.param])}. {clash.remedy}"
    if (k := settings.get("n_neighbors", 0)) > room.fewest_rows:
        yield "n_neighbors", _too_many("n_neighbors", k, room.called, room.fewest_rows, "rows")
    if settings.get("solver") == "liblinear" and (classes := len(room.rows.classes)) > 2:
        yield "solver", f'The solver "liblinear" takes two classes, and there are {classes}. Use "saga".'
    yield from _reduction_obstacles(settings["preprocess.select"], settings["preprocess.pca"], room)
    if learner.needs_non_negative:
        yield from _sign_obstacles(kind, settings, room.rows)


def _reduction_obstacles(select: int | None, pca: int | None, room: Room) -> Iterator[Obstacle]:
    if select and select > room.all_columns:
        yield (
            "preprocess.select",
            _too_many("select", select, "the encoded table", room.all_columns, "columns"),
        )
    if pca:
        most, things = min(
            (room.fewest_rows, "rows"), (room.fewest_columns, "columns"), (select or pca, "selected columns")
        )
        if pca > most:
            yield "preprocess.pca", _too_many("pca", pca, room.called, most, things)


def _too_many(setting: str, value: int, place: str, most: int, things: str) -> str:
    return f"{setting} is {value}, but {place} has {most} {things}. Use at most {most}."


def _sign_obstacles(kind: str, settings: Mapping[str, Any], rows: Rows) -> Iterator[Obstacle]:
    rule = f"{kind} takes no negative numbers"
    scale = settings["preprocess.scale"]
    numbers = columns_with(rows.data.roles, rows.source, Role.NUMBER)
    negative = [it.name for it in numbers if isinstance(it.min, int | float) and it.min < 0]
    if settings["preprocess.pca"]:
        yield "preprocess.pca", f"{rule}, and pca makes them. Set this model's pca to null."
    if numbers and scale in ("standard", "robust"):
        yield "preprocess.scale", f'{rule}, and the scale {quote(scale)} makes them. Use "minmax".'
    if negative and scale == "none":
        yield "preprocess.scale", f'{rule}, and {quote(negative[0])} has some. Use the scale "minmax".'
