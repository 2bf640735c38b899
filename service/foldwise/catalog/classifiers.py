"""The kinds of model that predict classes. A new kind is one entry in CLASSIFIERS."""

from collections.abc import Iterator
from typing import Any

from foldwise.catalog import durations, spaces
from foldwise.catalog.learner import Clash, Learner, NativeCategories, always
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits, too_many
from foldwise.catalog.roles import Role
from foldwise.catalog.values import (
    BOOLEAN,
    BY_LABEL,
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
from foldwise.refusal import quote

_CLASS_WEIGHT = Parameter(one_of("balanced") | BY_LABEL | NULL, None)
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
    lambda settings: settings["solver"] == "svd" and settings["shrinkage"] is not None,
    'The solver "svd" takes no shrinkage. Set shrinkage to null, or solver to "eigen".',
)


def _check_neighbours(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    if (k := settings["n_neighbors"]) > limits.fewest_rows:
        yield "n_neighbors", too_many("n_neighbors", k, limits.called, limits.fewest_rows, "rows")


def _check_solver(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    if settings["solver"] == "liblinear" and limits.classes > 2:
        yield (
            "solver",
            f'The solver "liblinear" takes two classes, and there are {limits.classes}. Use "saga".',
        )


def _check_signs(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    rule, scale = "multinomial_nb takes no negative numbers", settings["preprocess.scale"]
    negative = [name for name, least in limits.minimums.items() if least < 0]
    if settings["preprocess.pca"]:
        yield "preprocess.pca", f"{rule}, and pca makes them. Set this model's pca to null."
    if limits.minimums and scale in ("standard", "robust"):
        yield "preprocess.scale", f'{rule}, and the scale {quote(scale)} makes them. Use "minmax".'
    if negative and scale == "none":
        yield "preprocess.scale", f'{rule}, and {quote(negative[0])} has some. Use the scale "minmax".'


def _default_smoothing(settings: Settings, roles: str) -> dict[str, Any]:
    if settings.get("var_smoothing", 0) is not None or "preprocess.scale" not in settings:
        return {}
    # A 0/1 column that is constant within a class has almost no variance, and would outvote all others.
    has_indicators = Role.CATEGORY in roles or Role.ZERO_ONE in roles
    return {"var_smoothing": 0.1 if has_indicators and settings["preprocess.scale"] == "standard" else 1e-9}


def _without_gaps(settings: Settings) -> bool:
    """scikit-learn's trees take gaps or a sparse matrix, but not both."""
    return settings.get("preprocess.impute") != "none"


def _forest(estimator: str, title: str, bootstrap: bool) -> Learner:
    return Learner(
        estimator,
        {
            "n_estimators": Parameter(integer(1, 100_000), 100),
            **_TREE,
            "max_features": Parameter(_FEATURE_COUNT, "sqrt"),
            "class_weight": Parameter(one_of("balanced", "balanced_subsample") | BY_LABEL | NULL, None),
            "bootstrap": Parameter(BOOLEAN, bootstrap),
            "max_samples": Parameter(integer(1) | SHARE | NULL, None),
        },
        title=title,
        space=spaces.forest,
        takes_gaps=True,
        # Trying every word at every node takes far too long.
        takes_sparse=lambda settings: (
            _without_gaps(settings) and settings["max_features"] in ("sqrt", "log2")
        ),
        needs_coded_labels=True,
        estimate_seconds=durations.forest,
        slow=True,
        shortcut="forest",
        shares=("n_estimators",),
        bundled=True,
        clashes=(
            Clash(
                "max_samples",
                lambda settings: settings["max_samples"] is not None and not settings["bootstrap"],
                "max_samples needs bootstrap. Set bootstrap to true, or max_samples to null.",
            ),
        ),
    )


CLASSIFIERS: dict[str, Learner] = {
    "decision_tree": Learner(
        "sklearn.tree.DecisionTreeClassifier",
        {**_TREE, "splitter": Parameter(one_of("best", "random"), "best")},
        estimate_seconds=durations.tree,
        shortcut="tree",
        shares=("max_depth",),
        title="Decision tree",
        space=spaces.tree,
        takes_gaps=True,
        takes_sparse=_without_gaps,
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
        estimate_seconds=durations.svm,
        slow=True,
        by_distance=lambda settings: settings["kernel"] == "rbf",
        shortcut="svm",
        shares=("C", "class_weight"),
        title="Support vector machine",
        space=spaces.svm,
        takes_sparse=always,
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
        takes_weights=False,
        obstacles=_check_neighbours,
        estimate_seconds=durations.neighbours,
        by_distance=lambda settings: True,
        recalls_rows=lambda settings: settings["weights"] == "distance" or settings["n_neighbors"] == 1,
        shortcut="neighbours",
        shares=("n_neighbors", "weights"),
        bundled=True,
        title="k-nearest neighbours",
        space=spaces.neighbours,
        takes_sparse=lambda settings: settings["metric"] != "chebyshev" and settings["p"] in (1, 2),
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
        obstacles=_check_solver,
        shortcut="logistic",
        clashes=(
            Clash(
                "l1_ratio",
                lambda settings: (
                    settings["l1_ratio"] > 0
                    and settings["solver"] != "saga"
                    and (settings["solver"], settings["l1_ratio"]) != ("liblinear", 1)
                ),
                'An l1_ratio above 0 needs the solver "saga", or "liblinear" when it is 1. Set solver.',
            ),
        ),
        title="Logistic regression",
        space=spaces.logistic,
        takes_sparse=always,
    ),
    "naive_bayes": Learner(
        "sklearn.naive_bayes.GaussianNB",
        {"var_smoothing": Parameter(NOT_NEGATIVE | NULL, None)},
        seeded=False,
        data_defaults=_default_smoothing,
        shortcut="bayes",
        estimate_seconds=durations.one_pass,
        title="Gaussian naive Bayes",
        space=spaces.gaussian_bayes,
    ),
    "random_forest": _forest("sklearn.ensemble.RandomForestClassifier", "Random forest", bootstrap=True),
    "extra_trees": _forest(
        "sklearn.ensemble.ExtraTreesClassifier", "Extremely randomised trees", bootstrap=False
    ),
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
        estimate_seconds=durations.boosting,
        slow=True,
        shortcut="gradient_boosting",
        shares=("max_iter",),
        bundled=True,
        title="Gradient boosting",
        space=spaces.boosting,
        takes_gaps=True,
        native_categories=NativeCategories(
            "categorical_features", most=lambda settings: settings["max_bins"]
        ),
    ),
    "adaboost": Learner(
        "sklearn.ensemble.AdaBoostClassifier",
        {"n_estimators": Parameter(integer(1, 100_000), 50), "learning_rate": Parameter(POSITIVE, 1.0)},
        estimate_seconds=durations.adaboost,
        slow=True,
        shortcut="adaboost",
        shares=("n_estimators",),
        bundled=True,
        title="AdaBoost",
        space=spaces.adaboost,
        takes_sparse=always,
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
                lambda settings: settings["penalty"] == "l1" and settings["loss"] == "hinge",
                'The penalty "l1" needs the loss "squared_hinge". Change one of them.',
            ),
        ),
        title="Linear support vector machine",
        space=spaces.linear_svm,
        takes_sparse=always,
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
        estimate_seconds=durations.network,
        slow=True,
        title="Neural network",
        space=spaces.network,
        takes_sparse=always,
    ),
    "lda": Learner(
        "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
        {
            "solver": Parameter(one_of("svd", "lsqr", "eigen"), "svd"),
            "shrinkage": Parameter(_SHRINKAGE, None),
            "tol": Parameter(NOT_NEGATIVE, 1e-4),
        },
        seeded=False,
        takes_weights=False,
        clashes=(_SVD_CANNOT_SHRINK,),
        title="Linear discriminant analysis",
        space=spaces.shrinkage,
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
        takes_weights=False,
        clashes=(
            _SVD_CANNOT_SHRINK,
            Clash(
                "reg_param",
                lambda settings: settings["reg_param"] > 0 and settings["solver"] != "svd",
                'reg_param acts only with the solver "svd". Use shrinkage, or set solver and a null shrinkage.',
            ),
        ),
        title="Quadratic discriminant analysis",
        space=spaces.shrinkage,
    ),
    "multinomial_nb": Learner(
        "sklearn.naive_bayes.MultinomialNB",
        {"alpha": Parameter(NOT_NEGATIVE, 1.0), "fit_prior": Parameter(BOOLEAN, True)},
        seeded=False,
        needs_non_negative=True,
        obstacles=_check_signs,
        estimate_seconds=durations.one_pass,
        title="Multinomial naive Bayes",
        space=spaces.counting_bayes,
        takes_sparse=always,
    ),
    "bernoulli_nb": Learner(
        "sklearn.naive_bayes.BernoulliNB",
        {
            "alpha": Parameter(NOT_NEGATIVE, 1.0),
            "binarize": Parameter(NOT_NEGATIVE | NULL, 0.0),
            "fit_prior": Parameter(BOOLEAN, True),
        },
        seeded=False,
        estimate_seconds=durations.one_pass,
        title="Bernoulli naive Bayes",
        space=spaces.counting_bayes,
        takes_sparse=always,
    ),
    "dummy": Learner(
        "sklearn.dummy.DummyClassifier",
        {"strategy": Parameter(one_of("prior", "most_frequent", "stratified", "uniform"), "prior")},
        reads_features=False,
        shortcut="priors",
        title="Constant or random answers",
    ),
}
