"""Scores against a parameter: of a model's tuning candidates, or of the members of a sweep."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry
from foldwise.results.spread import mean_and_std


@dataclass
class _Setting:
    params: Item
    scores: list[float | None] = field(default_factory=list)
    train: list[float | None] = field(default_factory=list)
    selected: int = 0

    def point(self, parameter: str) -> Item:
        y, std = mean_and_std(self.scores)
        train = mean_and_std(self.train)[0]
        return {"x": self.params[parameter], "y": y, "std": std, "train": train, "selected": self.selected}


def tuning_curves(entry: Entry) -> list[Item]:
    """Give the curves of inner scores, averaged over the outer folds."""
    tuned, metric, settings = entry.config.tune, entry.experiment.metric, dict[str, _Setting]()
    for candidate in entry.read("candidates") if tuned else ():
        params = {name: candidate["params"][name] for name in tuned}
        setting = settings.setdefault(json.dumps(params), _Setting(params))
        setting.scores.append((candidate["validation"] or {}).get(metric))
        setting.train.append((candidate["train"] or {}).get(metric))
        setting.selected += candidate["selected"]
    return _curves(list(settings.values()), metric)


def sweep_curves(members: Sequence[Entry]) -> list[Item]:
    """Give the curves of test scores. Nothing is chosen in a sweep, so no point is `selected`."""
    metric, settings = members[0].experiment.metric, []
    for member in members:
        params = {name: member.config.settings[name] for name in (member.sweep or {})["sweep"]}
        train = member.train
        settings.append(_Setting(params, [member.score["value"]], [train and train[metric]["value"]]))
    return _curves(settings, metric)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _by_variety(settings: Sequence[_Setting]) -> list[str]:
    """List the parameters, those with the most values first. Of equals, numbers suit the axis, and words lines."""
    values = {
        name: {json.dumps(setting.params[name]): setting.params[name] for setting in settings}
        for name in settings[0].params
    }
    numbers = {name: sum(map(is_number, own.values())) for name, own in values.items()}
    first = max(values, key=lambda name: (len(values[name]), numbers[name]))
    return sorted(values, key=lambda name: (name != first, -len(values[name]), numbers[name]))


def _curves(settings: Sequence[_Setting], metric: str) -> list[Item]:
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
