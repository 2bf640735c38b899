"""Gives a dataset the `group` or `order_by` that its rows need, if the spec leaves the split to Foldwise."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from foldwise.dependence.dependence import Dependence
from foldwise.dependence.relations import Relations, measure_relations
from foldwise.planning.datasets import Finder
from foldwise.planning.work import Work, plan_work
from foldwise.refusal import Refusal
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec


@dataclass(frozen=True)
class Separation:
    """The work with related rows kept apart. The mappings go by a dataset's position."""

    work: Work
    relations: Mapping[int, Relations]
    chosen: Mapping[int, Dependence] = field(default_factory=dict)
    refusals: Mapping[int, str] = field(default_factory=dict)  # Why a certain dependence was not chosen.


def separate_rows(spec: Spec, work: Work, find: Finder, limits: Limits) -> Separation:
    """Measure each dataset's rows, and plan again with what they need. `work` is the plan of `spec` as written."""
    relations = {
        position: measure_relations(dataset.with_test_rows or dataset.rows)
        for position, dataset in enumerate(work.datasets)
    }
    wanted = {
        position: found.dependences[0]
        for (position, found), dataset in zip(relations.items(), spec.datasets, strict=True)
        if found.dependences
        and found.dependences[0].is_certain
        and not (spec.splits or dataset.test or dataset.group)
    }
    # A default split in time needs an order in every dataset, so the orders are taken or refused together.
    orders = {position: each for position, each in wanted.items() if each.order_by}
    groups = [{position: each} for position, each in wanted.items() if each.group]
    chosen: dict[int, Dependence] = {}
    refusals: dict[int, str] = {}
    for more in filter(None, [*groups, orders]):
        try:
            work = plan_work(_apply(spec, chosen | more), find, limits)
            chosen |= more
        except Refusal as refusal:
            if not refusal.faults:
                raise
            refusals |= dict.fromkeys(more, refusal.faults[0].detail)
    return Separation(work, relations, chosen, refusals)


def _apply(spec: Spec, chosen: Mapping[int, Dependence]) -> Spec:
    datasets = list(spec.datasets)
    for position, each in chosen.items():
        datasets[position] = datasets[position].model_copy(
            update={"group": each.group, "order_by": each.order_by}
        )
    return spec.model_copy(update={"datasets": datasets})
