"""A spec's model as a scikit-learn Pipeline."""

from itertools import groupby

import numpy as np
from pandas.api.types import is_numeric_dtype
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, svm
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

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
CHANGED_DEFAULTS = {
    "lasso": {"alpha": 0.01},
    "elastic_net": {"alpha": 0.01},
    "logistic_regression": {"max_iter": 1000},
    "mlp": {"max_iter": 1000},
    "qda": {"solver": "eigen", "shrinkage": 0.05},
}


def pipeline_of(kind, settings, problem, seed=42):
    """`settings` holds the parameters, those of preprocessing as "preprocess.scale"."""
    params = {name: value for name, value in settings.items() if "." not in name}
    scale = settings.get("preprocess.scale", "minmax" if kind == "multinomial_nb" else "standard")
    numbers = [name for name in problem.features if is_numeric_dtype(problem.frame[name])]
    categories = [name for name in problem.features if name not in numbers]
    scaler = {
        "standard": StandardScaler(),
        "minmax": MinMaxScaler(clip=kind == "multinomial_nb"),
        "robust": RobustScaler(),
        "none": "passthrough",
    }[scale]
    imputer = SimpleImputer(strategy=settings.get("preprocess.impute", "median"))
    # Runs of neighbouring columns, so that the numbers keep the order of the file.
    blocks = [
        (imputer if is_zero_one else make_pipeline(imputer, scaler), list(names))
        for is_zero_one, names in groupby(numbers, key=problem.zero_one.__contains__)
    ]
    blocks.append((OneHotEncoder(handle_unknown="ignore", max_categories=100), categories))
    columns = ColumnTransformer([(str(at), *block) for at, block in enumerate(blocks)], sparse_threshold=0)
    if kind == "naive_bayes" and scale == "standard" and (categories or problem.zero_one):
        params = {"var_smoothing": 0.1} | params
    model = (ESTIMATORS if problem.classes else REGRESSORS)[kind](**CHANGED_DEFAULTS.get(kind, {}) | params)
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    if not problem.classes and kind in ON_STANDARDISED_TARGET:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    if settings.get("preprocess.target_transform") == "log" and kind != "dummy":
        model = TransformedTargetRegressor(model, func=np.log1p, inverse_func=np.expm1)
    select, pca = settings.get("preprocess.select"), settings.get("preprocess.pca")
    return Pipeline(
        [
            ("columns", columns),
            (
                "select",
                SelectKBest(f_classif if problem.classes else f_regression, k=select)
                if select
                else "passthrough",
            ),
            ("pca", PCA(pca, random_state=seed) if pca else "passthrough"),
            ("model", model),
        ]
    )
