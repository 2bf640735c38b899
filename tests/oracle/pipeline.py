"""A spec's model as a scikit-learn Pipeline."""

from itertools import groupby

import numpy as np
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.oracle import steps

ESTIMATORS = {
    "decision_tree": DecisionTreeClassifier,
    "svm": svm.SVC,
    "knn": KNeighborsClassifier,
    "logistic_regression": LogisticRegression,
    "naive_bayes": naive_bayes.GaussianNB,
    "random_forest": ensemble.RandomForestClassifier,
    "extra_trees": ensemble.ExtraTreesClassifier,
    "gradient_boosting": ensemble.HistGradientBoostingClassifier,
    "adaboost": ensemble.AdaBoostClassifier,
    "linear_svm": svm.LinearSVC,
    "mlp": MLPClassifier,
    "lda": discriminant_analysis.LinearDiscriminantAnalysis,
    "qda": discriminant_analysis.QuadraticDiscriminantAnalysis,
    "multinomial_nb": naive_bayes.MultinomialNB,
    "bernoulli_nb": naive_bayes.BernoulliNB,
    "dummy": DummyClassifier,
}
REGRESSORS = {
    "linear_regression": linear_model.LinearRegression,
    "ridge": linear_model.Ridge,
    "lasso": linear_model.Lasso,
    "elastic_net": linear_model.ElasticNet,
    "decision_tree": DecisionTreeRegressor,
    "svm": svm.SVR,
    "knn": KNeighborsRegressor,
    "random_forest": ensemble.RandomForestRegressor,
    "extra_trees": ensemble.ExtraTreesRegressor,
    "gradient_boosting": ensemble.HistGradientBoostingRegressor,
    "adaboost": ensemble.AdaBoostRegressor,
    "linear_svm": svm.LinearSVR,
    "mlp": MLPRegressor,
    "dummy": DummyRegressor,
}
ON_STANDARDISED_TARGET = ("svm", "linear_svm", "mlp", "lasso", "elastic_net")
USUAL = {"impute": "median", "scale": "standard", "encode": "onehot", "dates": "seconds"} | dict.fromkeys(
    ("select", "pca", "resample", "target_transform")
)
NATIVE = {"impute": "none", "scale": "none", "encode": "native"}
OWN_STEPS = {"multinomial_nb": {"scale": "minmax"}, "lightgbm": NATIVE, "xgboost": NATIVE}
CHANGED_DEFAULTS = {
    "lasso": {"alpha": 0.01},
    "elastic_net": {"alpha": 0.01},
    "logistic_regression": {"max_iter": 1000},
    "mlp": {"max_iter": 1000},
    "qda": {"solver": "eigen", "shrinkage": 0.05},
}


def booster_of(kind, is_classifier, params):
    if kind == "lightgbm":
        import lightgbm

        return (lightgbm.LGBMClassifier if is_classifier else lightgbm.LGBMRegressor)(
            n_jobs=1, verbose=-1, **params
        )
    import xgboost

    return (xgboost.XGBClassifier if is_classifier else xgboost.XGBRegressor)(
        n_jobs=1, enable_categorical=True, **params
    )


def pipeline_of(kind, settings, problem, seed=42):
    """`settings` holds the parameters, those of preprocessing as "preprocess.scale", and "calibrate"."""
    chosen = USUAL | OWN_STEPS.get(kind, {})
    chosen |= {name.removeprefix("preprocess."): value for name, value in settings.items() if "." in name}
    params = {name: value for name, value in settings.items() if "." not in name and name != "calibrate"}
    select, pca = chosen["select"], chosen["pca"]
    pipeline = steps.WeighedPipeline(
        [
            *_column_steps(kind, chosen, problem, seed),
            (
                "select",
                SelectKBest(f_classif if problem.classes else f_regression, k=select)
                if select
                else "passthrough",
            ),
            ("pca", PCA(pca, random_state=seed) if pca else "passthrough"),
            ("model", _model(kind, params, chosen, problem, seed)),
        ]
    )
    if not settings.get("calibrate"):
        return pipeline
    folds = steps.InsideSplit(problem, seed)
    calibrated = CalibratedClassifierCV(pipeline, method=settings["calibrate"], cv=folds, ensemble=False)
    return Pipeline([("columns", "passthrough"), ("model", calibrated)])


def _split_features(problem):
    """The numbers with the dates, and the categories."""
    others = [name for name in problem.features if name not in problem.texts]
    numbers = [name for name in others if problem.frame[name].dtype.kind in "biufM"]
    return numbers, [name for name in others if name not in numbers]


def _column_steps(kind, chosen, problem, seed):
    (numbers, categories), encode = _split_features(problem), chosen["encode"]
    scaler = {
        "standard": StandardScaler(),
        "minmax": MinMaxScaler(clip=kind == "multinomial_nb"),
        "robust": RobustScaler(),
        "none": "passthrough",
    }[chosen["scale"]]
    imputer = (
        FunctionTransformer() if chosen["impute"] == "none" else SimpleImputer(strategy=chosen["impute"])
    )
    blocks = []
    # Runs of neighbouring columns, so that the numbers keep the order of the file.
    for sort, names in groupby(
        numbers, key=lambda name: (name in problem.zero_one, problem.frame[name].dtype.kind == "M")
    ):
        if sort[1]:
            blocks += [
                (make_pipeline(steps.read_dates(chosen["dates"]), imputer, scaler), [name]) for name in names
            ]
        else:
            blocks.append((imputer if sort[0] else make_pipeline(imputer, scaler), list(names)))
    is_smote = chosen["resample"] == "smote"
    encodes_late = is_smote and encode == "onehot" and categories
    first = ("ordinal", "passthrough") if encodes_late else (encode, scaler)
    blocks.append((steps.encoder_of(*first, problem, seed), categories))
    tries_all_columns = kind in ("random_forest", "extra_trees") and not problem.classes
    zeros_matter = kind == "xgboost" and (encode == "native" or chosen["impute"] == "none")
    is_sparse = kind in steps.TAKE_SPARSE and not (
        tries_all_columns or chosen["pca"] or is_smote or zeros_matter
    )
    blocks += [
        (steps.vectoriser_of(is_sparse, seed), name) for name in problem.features if name in problem.texts
    ]
    columns = ColumnTransformer([(str(at), *block) for at, block in enumerate(blocks)], sparse_threshold=1)
    width = len(problem.features)
    discrete = [
        at
        for at, name in enumerate(numbers + categories)
        if name in problem.zero_one or (name in categories and encode != "target")
    ]
    return [
        ("columns", columns),
        ("resample", steps.sampler_of(chosen["resample"], discrete, width, seed)),
        ("one_hot", steps.one_hot_of_last(len(categories), width) if encodes_late else "passthrough"),
        (
            "native",
            steps.AsCategories(len(categories)) if encode == "native" and categories else "passthrough",
        ),
    ]


def _model(kind, params, chosen, problem, seed):
    if (
        kind == "naive_bayes"
        and chosen["scale"] == "standard"
        and (_split_features(problem)[1] or problem.zero_one)
    ):
        params = {"var_smoothing": 0.1} | params
    if isinstance(by_label := params.get("class_weight"), dict):
        params = params | {
            "class_weight": {code: by_label.get(label, 1) for code, label in enumerate(problem.classes)}
        }
    if kind in ("lightgbm", "xgboost"):
        model = booster_of(kind, bool(problem.classes), params)
    else:
        model = (ESTIMATORS if problem.classes else REGRESSORS)[kind](
            **CHANGED_DEFAULTS.get(kind, {}) | params
        )
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    if not problem.classes and kind in ON_STANDARDISED_TARGET:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    if chosen["target_transform"] == "log" and kind != "dummy":
        model = TransformedTargetRegressor(model, func=np.log1p, inverse_func=np.expm1)
    return model
