"""Loads the kinds of model that installed packages add through the entry-point group `foldwise.learners`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import EntryPoint, entry_points

from pydantic import TypeAdapter

from foldwise.catalog.learner import Learner
from foldwise.catalog.task_kinds import TASK_KINDS, TaskKind

_GROUP = "foldwise.learners"
_KIND = re.compile(r"[a-z][a-z0-9_]{0,49}")


@dataclass(frozen=True)
class BrokenPlugin:
    kind: str
    package: str
    error: str


@dataclass(frozen=True)
class Plugins:
    learners: dict[TaskKind, dict[str, Learner]] = field(
        default_factory=lambda: {task: {} for task in TASK_KINDS}
    )
    broken: list[BrokenPlugin] = field(default_factory=list)


def load_plugins(taken: Collection[str]) -> Plugins:
    """The learners of every plug-in that works, and the error of each that does not. `taken` are Foldwise's kinds."""
    plugins, taken = Plugins(), set(taken)
    for entry in sorted(entry_points(group=_GROUP), key=lambda entry: (entry.name, entry.value)):
        package = entry.dist.name if entry.dist else entry.module
        try:
            learners = _load(entry, taken)
        except (Exception, SystemExit) as error:
            plugins.broken.append(BrokenPlugin(entry.name, package, f"{type(error).__name__}: {error}"))
            continue
        taken.add(entry.name)
        for task, learner in learners.items():
            # Shortcuts rely on the insides of Foldwise's own learners.
            own = replace(learner, distributions=(*learner.distributions, package), shortcut=None)
            plugins.learners[task][entry.name] = replace(own, scores="none") if task == "regression" else own
    return plugins


def _load(entry: EntryPoint, taken: Collection[str]) -> Mapping[TaskKind, Learner]:
    if not _KIND.fullmatch(entry.name) or entry.name in taken:
        raise ValueError("its name is taken, or is not made of lower-case letters, digits and underscores")
    learners = entry.load()
    is_by_task = isinstance(learners, Mapping) and learners and learners.keys() <= set(TASK_KINDS)
    if not is_by_task or not all(isinstance(learner, Learner) for learner in learners.values()):
        raise TypeError(f'{entry.value} should map "classification", "regression" or both to a Learner')
    for learner in learners.values():
        if not learner.is_installed:
            raise ImportError(f"the package of {learner.estimator} is not installed")
        for parameter in learner.params.values():
            TypeAdapter(parameter.values.annotation).validate_python(parameter.default)
        if unknown := learner.space(learner.defaults).keys() - learner.params.keys():
            raise ValueError(f"its space names {min(unknown)}, which is not among its params")
    return learners
