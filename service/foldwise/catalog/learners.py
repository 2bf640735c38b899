"""The kinds of model that learn from a table, by task. A kind that both tasks have is an entry in each."""

from foldwise.catalog.boosters import BOOSTERS
from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import PREPROCESS_PREFIX
from foldwise.catalog.plugins import load_plugins
from foldwise.catalog.regressors import REGRESSORS
from foldwise.catalog.steps import PREPROCESS
from foldwise.catalog.task_kinds import TASK_KINDS, TaskKind
from foldwise.catalog.values import Parameter

# The kinds that are no learner. The first is also its model's name.
BASELINE = "baseline"
EXTERNAL = "external"
PREDICTIONS = "predictions"

PLUGINS = load_plugins(
    taken={*CLASSIFIERS, *REGRESSORS, *BOOSTERS["regression"], BASELINE, EXTERNAL, PREDICTIONS}
)
LEARNERS: dict[TaskKind, dict[str, Learner]] = {
    task: own | BOOSTERS[task] | PLUGINS.learners[task]
    for task, own in zip(TASK_KINDS, (CLASSIFIERS, REGRESSORS), strict=True)
}
DEFAULT_KINDS: dict[TaskKind, tuple[str, ...]] = {
    "classification": (
        "decision_tree",
        "svm",
        "knn",
        "logistic_regression",
        "naive_bayes",
        "random_forest",
        "gradient_boosting",
    ),
    "regression": ("ridge", "decision_tree", "knn", "svm", "random_forest", "gradient_boosting"),
}


def list_kinds() -> list[str]:
    """The kinds of learner of all tasks."""
    return list(dict.fromkeys(kind for learners in LEARNERS.values() for kind in learners))


def learners_by_task(kind: str) -> dict[TaskKind, Learner]:
    """What a kind means in each task that has it."""
    return {task: learners[kind] for task, learners in LEARNERS.items() if kind in learners}


def parameters_in_any_task(kind: str) -> dict[str, Parameter]:
    """The parameters that a spec may give a kind before its task is known, each with its first task's default."""
    merged: dict[str, Parameter] = {}
    for learner in learners_by_task(kind).values():
        for name, parameter in learner.params.items():
            first = merged.setdefault(name, parameter)
            if first.values.rule != parameter.values.rule:
                merged[name] = Parameter(first.values | parameter.values, first.default)
    return merged


def grid_parameters(kind: str) -> dict[str, Parameter]:
    """The parameters that `tune` and `sweep` may vary."""
    of_steps = {PREPROCESS_PREFIX + name: parameter for name, parameter in PREPROCESS.items()}
    return parameters_in_any_task(kind) | of_steps
