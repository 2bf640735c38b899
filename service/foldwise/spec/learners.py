"""The model kinds. A new kind is one entry in LEARNERS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from foldwise.spec.values import (
    BOOLEAN,
    NOT_NEGATIVE,
    NULL,
    POSITIVE,
    PROPER_SHARE,
    SHARE,
    Parameter,
    integer,
    list_of,
    number,
    one_of,
)

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Clash:
    """Values that are each allowed, and that scikit-learn cannot fit together."""

    param: str
    applies: Callable[[Params], bool]
    remedy: str


@dataclass(frozen=True)
class Learner:
    estimator: str
    params: Mapping[str, Parameter]
    seeded: bool = True
    scores: Literal["probability", "decision"] = "probability"
    needs_non_negative: bool = False
    by_distance: bool = False  # It goes by how far apart rows lie.
    # The rest only orders the work. Slow kinds start first.
    slow: bool = False
    # Candidates that differ only in these follow each other, largest of the first one first, to share work.
    shares: tuple[str, ...] = ()
    # Once the largest is fitted the others cost next to nothing, so tuning takes them in one step.
    bundled: bool = False
    clashes: tuple[Clash, ...] = ()


_CLASS_WEIGHT = Parameter(one_of("balanced") | NULL, None)
_FEATURE_COUNT = integer(1) | SHARE | one_of("sqrt", "log2") | NULL
_SHRINKAGE = number(ge=0, le=1) | one_of("auto") | NULL
_TREE = {
    "criterion": Parameter(one_of("gini", "entropy", "log_loss"), "gini"),
    "max_depth": Parameter(integer(1) | NULL, None),
    # Not SHARE: a 1 would pass as 1.0, which means all rows.
    "min_samples_split": Parameter(integer(2) | PROPER_SHARE, 2),
    "min_samples_leaf": Parameter(integer(1) | PROPER_SHARE, 1),
    "max_features": Parameter(_FEATURE_COUNT, None),
    "max_leaf_nodes": Parameter(integer(2) | NULL, None),
    "min_impurity_decrease": Parameter(NOT_NEGATIVE, 0.0),
    "ccp_alpha": Parameter(NOT_NEGATIVE, 0.0),
    "class_weight": _CLASS_WEIGHT,
}
_SVD_CANNOT_SHRINK = Clash(
    "shrinkage",
    lambda p: p["solver"] == "svd" and p["shrinkage"] is not None,
    'The solver "svd" takes no shrinkage. Set shrinkage to null, or solver to "eigen".',
)


def _forest(estimator: str, bootstrap: bool) -> Learner:
    return Learner(
        estimator,
        {
            "n_estimators": Parameter(integer(1, 100_000), 100),
            **_TREE,
            "max_features": Parameter(_FEATURE_COUNT, "sqrt"),
            "class_weight": Parameter(one_of("balanced", "balanced_subsample") | NULL, None),
            "bootstrap": Parameter(BOOLEAN, bootstrap),
            "max_samples": Parameter(integer(1) | SHARE | NULL, None),
        },
        slow=True,
        shares=("n_estimators",),
        bundled=True,
        clashes=(
            Clash(
                "max_samples",
                lambda p: p["max_samples"] is not None and not p["bootstrap"],
                "max_samples needs bootstrap. Set bootstrap to true, or max_samples to null.",
            ),
        ),
    )


LEARNERS: dict[str, Learner] = {
    "decision_tree": Learner(
        "sklearn.tree.DecisionTreeClassifier",
        {**_TREE, "splitter": Parameter(one_of("best", "random"), "best")},
        shares=("max_depth",),
    ),
    "svm": Learner(
        "sklearn.svm.SVC",
        {
            "C": Parameter(POSITIVE, 1.0),
            "kernel": Parameter(one_of("rbf", "linear", "poly", "sigmoid"), "rbf"),
            "gamma": Parameter(POSITIVE | one_of("scale", "auto"), "scale"),
            "degree": Parameter(integer(0, 100), 3),
            "coef0": Parameter(number(), 0.0),
            "class_weight": _CLASS_WEIGHT,
            "shrinking": Parameter(BOOLEAN, True),
            "tol": Parameter(POSITIVE, 1e-3),
            "max_iter": Parameter(integer(-1), -1),
        },
        scores="decision",
        slow=True,
        by_distance=True,
        shares=("C", "class_weight"),
    ),
    "knn": Learner(
        "sklearn.neighbors.KNeighborsClassifier",
        {
            "n_neighbors": Parameter(integer(1), 5),
            "weights": Parameter(one_of("uniform", "distance"), "uniform"),
            "p": Parameter(integer(1) | number(ge=1), 2),
            "metric": Parameter(
                one_of("minkowski", "euclidean", "manhattan", "chebyshev", "cosine"), "minkowski"
            ),
        },
        seeded=False,
        by_distance=True,
        shares=("n_neighbors", "weights"),
        bundled=True,
    ),
    "logistic_regression": Learner(
        "sklearn.linear_model.LogisticRegression",
        {
            "C": Parameter(POSITIVE, 1.0),
            "l1_ratio": Parameter(number(ge=0, le=1), 0.0),
            "solver": Parameter(
                one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"), "lbfgs"
            ),
            "fit_intercept": Parameter(BOOLEAN, True),
            "class_weight": _CLASS_WEIGHT,
            "tol": Parameter(NOT_NEGATIVE, 1e-4),
            "max_iter": Parameter(integer(1), 1000),
        },
        clashes=(
            Clash(
                "l1_ratio",
                lambda p: (
                    p["l1_ratio"] > 0
                    and p["solver"] != "saga"
                    and (p["solver"], p["l1_ratio"]) != ("liblinear", 1)
                ),
                'An l1_ratio above 0 needs the solver "saga", or "liblinear" when it is 1. Set solver.',
            ),
        ),
    ),
    "naive_bayes": Learner(
        "sklearn.naive_bayes.GaussianNB",
        # Null leaves the choice to planning, where it depends on the columns and their scaling.
        {"var_smoothing": Parameter(NOT_NEGATIVE | NULL, None)},
        seeded=False,
    ),
    "random_forest": _forest("sklearn.ensemble.RandomForestClassifier", bootstrap=True),
    "extra_trees": _forest("sklearn.ensemble.ExtraTreesClassifier", bootstrap=False),
    "gradient_boosting": Learner(
        "sklearn.ensemble.HistGradientBoostingClassifier",
        {
            "learning_rate": Parameter(POSITIVE, 0.1),
            "max_iter": Parameter(integer(1, 100_000), 100),
            "max_leaf_nodes": Parameter(integer(2) | NULL, 31),
            "max_depth": Parameter(integer(1) | NULL, None),
            "min_samples_leaf": Parameter(integer(1), 20),
            "l2_regularization": Parameter(NOT_NEGATIVE, 0.0),
            "max_features": Parameter(SHARE, 1.0),
            "max_bins": Parameter(integer(2, 255), 255),
            "early_stopping": Parameter(BOOLEAN | one_of("auto"), "auto"),
            "validation_fraction": Parameter(PROPER_SHARE, 0.1),
            "n_iter_no_change": Parameter(integer(1), 10),
            "tol": Parameter(NOT_NEGATIVE, 1e-7),
            "class_weight": _CLASS_WEIGHT,
        },
        slow=True,
        shares=("max_iter",),
        bundled=True,
    ),
    "adaboost": Learner(
        "sklearn.ensemble.AdaBoostClassifier",
        {"n_estimators": Parameter(integer(1, 100_000), 50), "learning_rate": Parameter(POSITIVE, 1.0)},
        slow=True,
        shares=("n_estimators",),
        bundled=True,
    ),
    "linear_svm": Learner(
        "sklearn.svm.LinearSVC",
        {
            "C": Parameter(POSITIVE, 1.0),
            "penalty": Parameter(one_of("l2", "l1"), "l2"),
            "loss": Parameter(one_of("squared_hinge", "hinge"), "squared_hinge"),
            "fit_intercept": Parameter(BOOLEAN, True),
            "class_weight": _CLASS_WEIGHT,
            "tol": Parameter(POSITIVE, 1e-4),
            "max_iter": Parameter(integer(1), 1000),
        },
        scores="decision",
        clashes=(
            Clash(
                "penalty",
                lambda p: p["penalty"] == "l1" and p["loss"] == "hinge",
                'The penalty "l1" needs the loss "squared_hinge". Change one of them.',
            ),
        ),
    ),
    "mlp": Learner(
        "sklearn.neural_network.MLPClassifier",
        {
            "hidden_layer_sizes": Parameter(list_of(integer(1, 100_000), 20) | integer(1, 100_000), [100]),
            "activation": Parameter(one_of("relu", "tanh", "logistic", "identity"), "relu"),
            "solver": Parameter(one_of("adam", "sgd", "lbfgs"), "adam"),
            "alpha": Parameter(NOT_NEGATIVE, 1e-4),
            "batch_size": Parameter(integer(1) | one_of("auto"), "auto"),
            "learning_rate": Parameter(one_of("constant", "invscaling", "adaptive"), "constant"),
            "learning_rate_init": Parameter(POSITIVE, 1e-3),
            "momentum": Parameter(number(ge=0, le=1), 0.9),
            "early_stopping": Parameter(BOOLEAN, False),
            "validation_fraction": Parameter(PROPER_SHARE, 0.1),
            "n_iter_no_change": Parameter(integer(1), 10),
            "tol": Parameter(NOT_NEGATIVE, 1e-4),
            "max_iter": Parameter(integer(1), 1000),
        },
        slow=True,
    ),
    "lda": Learner(
        "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
        {
            "solver": Parameter(one_of("svd", "lsqr", "eigen"), "svd"),
            "shrinkage": Parameter(_SHRINKAGE, None),
            "tol": Parameter(NOT_NEGATIVE, 1e-4),
        },
        seeded=False,
        clashes=(_SVD_CANNOT_SHRINK,),
    ),
    "qda": Learner(
        "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis",
        {
            "solver": Parameter(one_of("eigen", "svd"), "eigen"),
            "shrinkage": Parameter(_SHRINKAGE, 0.05),
            "reg_param": Parameter(number(ge=0, le=1), 0.0),
            "tol": Parameter(NOT_NEGATIVE, 1e-4),
        },
        seeded=False,
        clashes=(
            _SVD_CANNOT_SHRINK,
            Clash(
                "reg_param",
                lambda p: p["reg_param"] > 0 and p["solver"] != "svd",
                'reg_param acts only with the solver "svd". Use shrinkage, or set solver and a null shrinkage.',
            ),
        ),
    ),
    "multinomial_nb": Learner(
        "sklearn.naive_bayes.MultinomialNB",
        {"alpha": Parameter(NOT_NEGATIVE, 1.0), "fit_prior": Parameter(BOOLEAN, True)},
        seeded=False,
        needs_non_negative=True,
    ),
    "bernoulli_nb": Learner(
        "sklearn.naive_bayes.BernoulliNB",
        {
            "alpha": Parameter(NOT_NEGATIVE, 1.0),
            "binarize": Parameter(NOT_NEGATIVE | NULL, 0.0),
            "fit_prior": Parameter(BOOLEAN, True),
        },
        seeded=False,
    ),
    "dummy": Learner(
        "sklearn.dummy.DummyClassifier",
        {"strategy": Parameter(one_of("prior", "most_frequent", "stratified", "uniform"), "prior")},
    ),
}

DEFAULT_KINDS = ("decision_tree", "svm", "knn", "logistic_regression", "naive_bayes")
BASELINE = "baseline"
