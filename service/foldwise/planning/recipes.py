"""A candidate as scikit-learn class names and arguments, which the engine builds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foldwise.planning.job import Role, Setup
from foldwise.spec.learners import LEARNERS
from foldwise.spec.models import PREPROCESS_PREFIX

MOST_CATEGORIES = 100
_MOST_IN_A_BUNDLE = 256
_SCALERS = {"standard": "StandardScaler", "minmax": "MinMaxScaler", "robust": "RobustScaler"}


@dataclass(frozen=True)
class Step:
    path: str
    args: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


@dataclass(frozen=True)
class Preparation:
    """Numbers are imputed and scaled, categories are encoded, and the two together are reduced."""

    impute: Step
    scale: Step | None
    encode: Step
    reduce: tuple[Step, ...]

    @cached_property
    def key(self) -> str:
        return repr(self)

    @property
    def steps(self) -> list[Step]:
        return [step for step in (self.impute, self.scale, self.encode, *self.reduce) if step]


@dataclass(frozen=True)
class Recipe:
    kind: str
    preparation: Preparation
    estimator: Step
    kernel_rows: int = 0

    @cached_property
    def size(self) -> float:
        """Its k, C, depth or number of trees."""
        shared = LEARNERS[self.kind].shares
        return (self.estimator.args[shared[0]] or math.inf) if shared else 0

    @cached_property
    def family(self) -> str:
        """Equal for recipes that can share work on one training part."""
        shared = LEARNERS[self.kind].shares
        fixed = {name: value for name, value in self.estimator.args.items() if name not in shared}
        return f"{self.preparation.key} {self.kind} {fixed}"


def settle(kind: str, settings: Mapping[str, Any], roles: str) -> dict[str, Any]:
    """Fills in the default that depends on the data."""
    if (
        kind != "naive_bayes"
        or settings.get("var_smoothing", 0) is not None
        or "preprocess.scale" not in settings
    ):
        return dict(settings)
    # A 0/1 column that is constant within a class has almost no variance, and would outvote all others.
    has_indicators = Role.CATEGORY in roles or Role.ZERO_ONE in roles
    standardised = settings["preprocess.scale"] == "standard"
    return {**settings, "var_smoothing": 0.1 if has_indicators and standardised else 1e-9}


def recipe_of(setup: Setup, tuned: Mapping[str, Any], roles: str) -> Recipe:
    learner = LEARNERS[setup.kind]
    settings = settle(setup.kind, {**setup.settings, **tuned}, roles)
    args = {name: value for name, value in sorted(settings.items()) if not name.startswith(PREPROCESS_PREFIX)}
    if learner.seeded:
        args["random_state"] = setup.seed
    preparation = _preparation(settings, setup.seed, clip=learner.needs_non_negative)
    return Recipe(setup.kind, preparation, Step(learner.estimator, args), setup.kernel_rows)


def _preparation(settings: Mapping[str, Any], seed: int, clip: bool) -> Preparation:
    scale, select, pca = (settings[PREPROCESS_PREFIX + name] for name in ("scale", "select", "pca"))
    scaler_args = {"clip": True} if clip and scale == "minmax" else {}
    reduce = []
    if select:
        reduce.append(Step("sklearn.feature_selection.SelectKBest", {"k": select}))
    if pca:
        reduce.append(Step("sklearn.decomposition.PCA", {"n_components": pca, "random_state": seed}))
    return Preparation(
        impute=Step("sklearn.impute.SimpleImputer", {"strategy": settings["preprocess.impute"]}),
        scale=Step(f"sklearn.preprocessing.{_SCALERS[scale]}", scaler_args) if scale in _SCALERS else None,
        encode=Step(
            "sklearn.preprocessing.OneHotEncoder",
            {"handle_unknown": "ignore", "max_categories": MOST_CATEGORIES, "sparse_output": False},
        ),
        reduce=tuple(reduce),
    )


def bundles_of(recipes: Sequence[Recipe]) -> list[list[int]]:
    """The recipes' positions by family, largest first: one list for each step of tuning."""
    families: dict[str, list[int]] = {}
    for position in sorted(range(len(recipes)), key=lambda position: -recipes[position].size):
        families.setdefault(recipes[position].family, []).append(position)
    most = _MOST_IN_A_BUNDLE if LEARNERS[recipes[0].kind].bundled else 1
    return [
        members[start : start + most]
        for members in sorted(families.values(), key=lambda members: recipes[members[0]].preparation.key)
        for start in range(0, len(members), most)
    ]
