"""Scores against a parameter: of a model's tuning candidates, or of the members of a sweep."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.job import ModelConfig
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry
from foldwise.results.spread import mean_and_std


@dataclass
class Setting:
    """One combination of parameters, with its score in each fold."""

    params: Item
    scores: list[float | None] = field(default_factory=list)
    train: list[float | None] = field(default_factory=list)
    selected: int = 0
    dropped: int = 0  # The outer folds in which halving dropped it.

    @property
    def score(self) -> float | None:
        return mean_and_std(self.scores)[0]

    @property
    def was_always_dropped(self) -> bool:
        return self.dropped == len(self.scores)

    def point(self, parameter: str) -> Item:
        y, std = mean_and_std(self.scores)
        train = mean_and_std(self.train)[0]
        return {"x": self.params[parameter], "y": y, "std": std, "train": train, "selected": self.selected}


def is_sampled(config: ModelConfig) -> bool:
    """Tell whether a model's candidates were drawn at random, and are not a whole grid."""
    return bool(config.drawn) or (config.draws or math.inf) < math.prod(map(len, config.tune.values()))


def list_tried(entry: Entry) -> list[Setting]:
    """List a tuned model's candidates, with their inner scores in each outer fold."""
    tuned, metric, settings = entry.config.tune, entry.experiment.metric, dict[str, Setting]()
    for _, run in groupby(entry.read("candidates") if tuned else (), itemgetter("repeat", "fold")):
        candidates = list(run)
        every_fold = max(candidate["inner_folds"] or 0 for candidate in candidates)
        for candidate in candidates:
            params = {name: candidate["params"][name] for name in tuned}
            setting = settings.setdefault(json.dumps(params), Setting(params))
            setting.scores.append((candidate["validation"] or {}).get(metric))
            setting.train.append((candidate["train"] or {}).get(metric))
            setting.selected += candidate["selected"]
            setting.dropped += not candidate["error"] and (candidate["inner_folds"] or 0) < every_fold
    return list(settings.values())


def find_commonest(tried: Sequence[Setting], metric: str) -> Setting:
    """Find the candidate that most folds chose, and of several the one that scored best."""
    sign = METRICS[metric].sign
    return max(tried, key=lambda own: (own.selected, -math.inf if own.score is None else sign * own.score))


def tuning_curves(entry: Entry) -> list[Item]:
    """Give the curves of inner scores, averaged over the outer folds."""
    return make_curves(list_tried(entry), entry.experiment.metric)


def sweep_curves(members: Sequence[Entry]) -> list[Item]:
    """Give the curves of test scores. Nothing is chosen in a sweep, so no point is `selected`."""
    metric, settings = members[0].experiment.metric, []
    for member in members:
        params = {name: member.config.settings[name] for name in (member.sweep or {})["sweep"]}
        train = member.train
        settings.append(Setting(params, [member.score["value"]], [train and train[metric]["value"]]))
    return make_curves(settings, metric)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _by_variety(settings: Sequence[Setting]) -> list[str]:
    """List the parameters, those with the most values first. Of equals, numbers suit the axis, and words lines."""
    values = {
        name: {json.dumps(setting.params[name]): setting.params[name] for setting in settings}
        for name in settings[0].params
    }
    numbers = {name: sum(map(is_number, own.values())) for name, own in values.items()}
    first = max(values, key=lambda name: (len(values[name]), numbers[name]))
    return sorted(values, key=lambda name: (name != first, -len(values[name]), numbers[name]))


def make_curves(settings: Sequence[Setting], metric: str) -> list[Item]:
    """Give a curve along the first parameter for each combination of the others."""
    if not settings:
        return []
    parameter, *others = _by_variety(settings)
    curves: dict[str, Item] = {}
    for setting in sorted(settings, key=lambda setting: place_on_axis(setting.params[parameter])):
        held = {name: setting.params[name] for name in others}
        empty = {"kind": "validation", "label": parameter, "metric": metric, "params": held, "points": []}
        curves.setdefault(json.dumps(held), empty)["points"].append(setting.point(parameter))
    return list(curves.values())


def place_on_axis(value: Any) -> tuple[int, float]:
    """Give the sort key of a value. Those that are not numbers come last, in the spec's order."""
    return (0, value) if is_number(value) else (1, 0)
