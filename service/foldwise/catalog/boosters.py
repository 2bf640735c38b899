"""LightGBM and XGBoost, which come with the extra `boosters`. Nothing here imports them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from foldwise.catalog import durations, spaces
from foldwise.catalog.learner import Clash, Learner, NativeCategories, always
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits
from foldwise.catalog.target_precision import TargetPrecision
from foldwise.catalog.task_kinds import TaskKind
from foldwise.catalog.values import BY_LABEL, NOT_NEGATIVE, NULL, POSITIVE, SHARE, Parameter, integer, one_of

_BOTH: dict[str, Any] = {
    "preprocess": {"encode": "native", "impute": "none", "scale": "none"},
    "install_advice": 'Run pip install ".[boosters]" in Foldwise\'s source, for the service and each worker.',
    "takes_gaps": True,
    "slow": True,
    "shares": ("n_estimators",),
    "bundled": True,
}
_TREES = {
    "n_estimators": Parameter(integer(1, 100_000), 100),
    "subsample": Parameter(SHARE, 1.0),
    "colsample_bytree": Parameter(SHARE, 1.0),
    "reg_alpha": Parameter(NOT_NEGATIVE, 0.0),
}
_LIGHTGBM = Learner(
    "lightgbm.LGBMRegressor",
    {
        **_TREES,
        "learning_rate": Parameter(POSITIVE, 0.1),
        "num_leaves": Parameter(integer(2, 131_072), 31),
        "max_depth": Parameter(integer(-1), -1),
        "min_child_samples": Parameter(integer(0), 20),
        "min_child_weight": Parameter(NOT_NEGATIVE, 1e-3),
        "min_split_gain": Parameter(NOT_NEGATIVE, 0.0),
        "subsample_freq": Parameter(integer(0), 0),
        "reg_lambda": Parameter(NOT_NEGATIVE, 0.0),
        "max_bin": Parameter(integer(2, 65_535), 255),
    },
    # Otherwise it times two ways to build histograms and takes the quicker, and sums in the order of its threads.
    fixed_args={"deterministic": True, "force_col_wise": True, "n_jobs": 1, "verbose": -1},
    title="LightGBM",
    scores="none",
    space=spaces.lightgbm,
    takes_sparse=always,
    # The constructor takes this alias. It ignores the main name, `categorical_feature`.
    native_categories=NativeCategories("categorical_column"),
    clashes=(
        Clash(
            "subsample",
            lambda settings: settings["subsample"] < 1 and not settings["subsample_freq"],
            "LightGBM ignores it while subsample_freq is 0. Set subsample_freq to 1, or leave subsample out.",
        ),
    ),
    distributions=("lightgbm",),
    estimate_seconds=durations.booster,
    shortcut="lightgbm",
    **_BOTH,
)
_XGBOOST = Learner(
    "xgboost.XGBRegressor",
    {
        **_TREES,
        "learning_rate": Parameter(POSITIVE, 0.3),
        "max_depth": Parameter(integer(0), 6),
        "max_leaves": Parameter(integer(0), 0),
        "min_child_weight": Parameter(NOT_NEGATIVE, 1.0),
        "gamma": Parameter(NOT_NEGATIVE, 0.0),
        "colsample_bylevel": Parameter(SHARE, 1.0),
        "reg_lambda": Parameter(NOT_NEGATIVE, 1.0),
        "max_bin": Parameter(integer(2, 65_535), 256),
    },
    fixed_args={"enable_categorical": True, "n_jobs": 1},
    title="XGBoost",
    scores="none",
    space=spaces.xgboost,
    # It reads the zeros of a sparse matrix as gaps, so there must be no real gap and no category with the code 0.
    takes_sparse=lambda settings: (
        settings.get("preprocess.encode") != "native" and settings.get("preprocess.impute") != "none"
    ),
    native_categories=NativeCategories("feature_types", as_types=True),
    distributions=("xgboost", "xgboost-cpu"),
    estimate_seconds=durations.booster,
    shortcut="xgboost",
    **_BOTH,
)


def _check_objective(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    objective, least = settings["objective"], limits.least_target
    if least < 0 and objective.endswith(("poisson", "tweedie")):
        yield "objective", f'The objective "{objective}" cannot learn the target {least:g}. Leave it out.'


def _with_params(learner: Learner, params: dict[str, Parameter], **fields: Any) -> Learner:
    return replace(learner, params={**learner.params, **params}, **fields)


BOOSTERS: dict[TaskKind, dict[str, Learner]] = {
    "classification": {
        "lightgbm": _with_params(
            _LIGHTGBM,
            {"class_weight": Parameter(one_of("balanced") | BY_LABEL | NULL, None)},
            estimator="lightgbm.LGBMClassifier",
            scores="probability",
        ),
        "xgboost": _with_params(
            _XGBOOST,
            {"class_weight": Parameter(BY_LABEL | NULL, None)},
            estimator="xgboost.XGBClassifier",
            scores="probability",
            needs_consecutive_labels=True,
        ),
    },
    "regression": {
        "lightgbm": _with_params(
            _LIGHTGBM,
            # Not "huber": it clips errors at 0.9 of the target's unit, and so hardly learns a price.
            {
                "objective": Parameter(
                    one_of("regression", "regression_l1", "poisson", "tweedie"), "regression"
                )
            },
            obstacles=_check_objective,
            target_precision=TargetPrecision(1e-12, ("min_split_gain", "reg_alpha")),
        ),
        "xgboost": _with_params(
            _XGBOOST,
            {
                "objective": Parameter(
                    one_of("reg:squarederror", "reg:absoluteerror", "count:poisson", "reg:tweedie"),
                    "reg:squarederror",
                )
            },
            obstacles=_check_objective,
            # It makes no split that gains under 1e-6, in the target's units squared.
            target_precision=TargetPrecision(0.01, ("gamma", "reg_alpha"), predicts_in_32_bits=True),
        ),
    },
}
