"""The kinds of model that predict a number. A new kind is one entry in REGRESSORS."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from foldwise.catalog import spaces
from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise.catalog.learner import Learner, always
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits
from foldwise.catalog.target_precision import TargetPrecision
from foldwise.catalog.values import BOOLEAN, NOT_NEGATIVE, POSITIVE, Parameter, integer, number, one_of

_CRITERION = Parameter(one_of("squared_error", "absolute_error"), "squared_error")
_OF_TREES = TargetPrecision(1e-6, ("min_impurity_decrease", "ccp_alpha"))
_LINEAR = {"fit_intercept": Parameter(BOOLEAN, True), "positive": Parameter(BOOLEAN, False)}
_SPARSE_LINEAR = {
    # With scikit-learn's 1.0, a lasso on a standardised target keeps no column at all.
    "alpha": Parameter(POSITIVE, 0.01),
    **_LINEAR,
    "tol": Parameter(NOT_NEGATIVE, 1e-4),
    "max_iter": Parameter(integer(1), 1000),
}


def _twin(kind: str, estimator: str, changed: dict[str, Parameter | None], **fields: Any) -> Learner:
    """The regressor of a classifier's kind. It has the same parameters, but for those `changed`; None drops one."""
    classifier = CLASSIFIERS[kind]
    params = {**classifier.params, "class_weight": None, **changed}
    kept = {name: parameter for name, parameter in params.items() if parameter}
    clashes = tuple(clash for clash in classifier.clashes if clash.param in kept)
    own: dict[str, Any] = {"scores": "none", "needs_coded_labels": False} | fields
    shares = tuple(name for name in classifier.shares if name in kept)
    return replace(classifier, estimator=estimator, params=kept, clashes=clashes, shares=shares, **own)


def _check_loss(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    loss, least = settings["loss"], limits.least_target
    if (loss == "poisson" and least < 0) or (loss == "gamma" and least <= 0):
        yield "loss", f'The loss "{loss}" cannot learn the target {least:g}. Use "squared_error".'


def _forest(kind: str, estimator: str) -> Learner:
    all_features = replace(CLASSIFIERS[kind].params["max_features"], default=1.0)
    return _twin(
        kind, estimator, {"criterion": _CRITERION, "max_features": all_features}, target_precision=_OF_TREES
    )


REGRESSORS: dict[str, Learner] = {
    "linear_regression": Learner(
        "sklearn.linear_model.LinearRegression",
        _LINEAR,
        seeded=False,
        scores="none",
        title="Linear regression",
    ),
    "ridge": Learner(
        "sklearn.linear_model.Ridge",
        {"alpha": Parameter(NOT_NEGATIVE, 1.0), **_LINEAR},
        scores="none",
        title="Ridge regression",
        space=spaces.ridge,
        takes_sparse=always,
    ),
    "lasso": Learner(
        "sklearn.linear_model.Lasso",
        _SPARSE_LINEAR,
        scores="none",
        standardises_target=True,
        title="Lasso",
        space=spaces.lasso,
        takes_sparse=always,
    ),
    "elastic_net": Learner(
        "sklearn.linear_model.ElasticNet",
        {**_SPARSE_LINEAR, "l1_ratio": Parameter(number(ge=0, le=1), 0.5)},
        title="Elastic net",
        space=spaces.elastic_net,
        takes_sparse=always,
        scores="none",
        standardises_target=True,
    ),
    "decision_tree": _twin(
        "decision_tree",
        "sklearn.tree.DecisionTreeRegressor",
        {"criterion": _CRITERION},
        target_precision=_OF_TREES,
    ),
    "svm": _twin(
        "svm",
        "sklearn.svm.SVR",
        {"epsilon": Parameter(NOT_NEGATIVE, 0.1)},
        seeded=False,
        standardises_target=True,
    ),
    "knn": _twin("knn", "sklearn.neighbors.KNeighborsRegressor", {}),
    "random_forest": _forest("random_forest", "sklearn.ensemble.RandomForestRegressor"),
    "extra_trees": _forest("extra_trees", "sklearn.ensemble.ExtraTreesRegressor"),
    "gradient_boosting": _twin(
        "gradient_boosting",
        "sklearn.ensemble.HistGradientBoostingRegressor",
        {"loss": Parameter(one_of("squared_error", "absolute_error", "poisson", "gamma"), "squared_error")},
        obstacles=_check_loss,
    ),
    "adaboost": _twin(
        "adaboost",
        "sklearn.ensemble.AdaBoostRegressor",
        {"loss": Parameter(one_of("linear", "square", "exponential"), "linear")},
        target_precision=_OF_TREES,
    ),
    "linear_svm": _twin(
        "linear_svm",
        "sklearn.svm.LinearSVR",
        {
            "penalty": None,
            "loss": Parameter(
                one_of("epsilon_insensitive", "squared_epsilon_insensitive"), "epsilon_insensitive"
            ),
            "epsilon": Parameter(NOT_NEGATIVE, 0.0),
        },
        standardises_target=True,
    ),
    "mlp": _twin("mlp", "sklearn.neural_network.MLPRegressor", {}, standardises_target=True),
    "dummy": _twin(
        "dummy",
        "sklearn.dummy.DummyRegressor",
        {"strategy": Parameter(one_of("mean", "median"), "mean")},
        seeded=False,
        shortcut=None,
    ),
}
