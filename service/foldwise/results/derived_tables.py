"""The tables that are worked out from stored results when they are read: curves, importances and pictures."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from foldwise.catalog.diagnostics import DIAGNOSTICS
from foldwise.results import curves, spread, validation
from foldwise.results.experiment import StoredExperiment
from foldwise.results.gallery import list_pictures
from foldwise.results.items import Item
from foldwise.results.keys import Key, Keyed
from foldwise.results.leaderboard import Entry

CURVE_KINDS = (*curves.KINDS, "validation", "learning")
_NO_CURVE = dict.fromkeys(("kind", "label", "metric", "params", "area", "chance"))


def _matches(item: Item, filters: Mapping[str, Any]) -> bool:
    return all(item[name] == value for name, value in filters.items() if name in item)


def curve_rows(experiment: StoredExperiment, filters: Mapping[str, Any], since: Key) -> Keyed:
    for entry in experiment.entries[since[0] :]:
        for at, kind in enumerate(CURVE_KINDS):
            key = (entry.link.position, at)
            if entry.has_succeeded and key >= since[:2] and filters.get("kind", kind) == kind:
                rows = enumerate(_curves(entry, kind, filters))
                for position, row in islice(rows, since[2] if key == since[:2] else 0, None):
                    yield (*key, position), row


def _curves(entry: Entry, kind: str, filters: Mapping[str, Any]) -> Iterator[Item]:
    if _matches(entry.place, filters):
        of_model = {"validation": validation.tuning_curves, "learning": spread.learning_curves}
        for curve in of_model[kind](entry) if kind in of_model else curves.held_out_curves(entry, kind):
            yield entry.place | _NO_CURVE | curve
    # A sweep's curves bear its name, and follow those of its last model.
    if (
        kind == "validation"
        and entry.sweep
        and _matches(place := entry.place | {"model": entry.sweep["name"]}, filters)
    ):
        members = entry.board.members(entry.sweep)
        for curve in validation.sweep_curves(members) if entry is members[-1] else ():
            yield place | _NO_CURVE | curve


def importance_rows(experiment: StoredExperiment, filters: Mapping[str, Any], since: Key) -> Keyed:
    for entry in experiment.entries[since[0] :]:
        if _matches(entry.place, filters):
            first = since[1] if entry.link.position == since[0] else 0
            for position, row in enumerate(spread.importances(entry)[first:], first):
                yield (entry.link.position, position), entry.place | row


def diagnostic_rows(experiment: StoredExperiment, filters: Mapping[str, Any], since: Key) -> Keyed:
    for diagnostic in experiment.diagnostics[since[0] :]:
        place = {"dataset": diagnostic.dataset, "split": diagnostic.split, "model": diagnostic.model}
        if DIAGNOSTICS[diagnostic.kind].each == "dataset":
            place |= {"split": None, "model": None}
        row = place | {
            "kind": diagnostic.kind,
            "status": diagnostic.status,
            "error": diagnostic.error,
            "reused": diagnostic.reused,
        }
        if _matches(row, filters):
            yield (diagnostic.position,), row


def plot_rows(experiment: StoredExperiment, filters: Mapping[str, Any], since: Key) -> Keyed:
    for position, picture in islice(enumerate(list_pictures(experiment)), since[0], None):
        row = {
            "dataset": picture.dataset,
            "split": picture.split,
            "model": picture.model,
            "kind": picture.kind,
        }
        if _matches(row, filters):
            yield (position,), row | {"url": f"{experiment.url}/plots/{picture.name}.svg"}


def model_rows(experiment: StoredExperiment, filters: Mapping[str, Any], since: Key) -> Keyed:
    for entry in experiment.entries[since[0] :]:
        for piece in entry.pieces("final_model") if _matches(entry.place, filters) else ():
            url = f"{experiment.url}/models/{entry.link.position}.skops"
            yield (
                (entry.link.position,),
                entry.place | {"params": piece["params"], "rows": piece["rows"], "url": url},
            )
