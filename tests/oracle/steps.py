"""The steps beyond imputing, scaling and one-hot encoding, from the libraries' own classes on a DataFrame."""

import numpy as np
import pandas as pd
from imblearn import over_sampling, under_sampling
from imblearn.pipeline import Pipeline
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

TAKE_SPARSE = {
    *(
        "decision_tree",
        "random_forest",
        "extra_trees",
        "adaboost",
        "lightgbm",
        "xgboost",
        "svm",
        "linear_svm",
        "knn",
    ),
    *("logistic_regression", "ridge", "lasso", "elastic_net", "mlp", "multinomial_nb", "bernoulli_nb"),
}


class InsideSplit:
    """The five folds of a step. It finds the rows' groups and times by the frame's index."""

    def __init__(self, problem, seed):
        self.problem, self.seed = problem, seed

    def get_n_splits(self, *_, **__):
        return 5

    def split(self, x, y, groups=None):
        problem = self.problem
        at = problem.frame.index.get_indexer(x.index)
        units = at if problem.groups is None else problem.groups[at]
        if problem.order_by:
            rows = pd.DataFrame(
                {"unit": units, "time": problem.frame[problem.order_by].array[at], "row": x.index}
            )
            ordered = rows.sort_values(["time", "row"])["unit"].unique()
            tested = (np.isin(units, ordered[block]) for _, block in ms.KFold(5).split(ordered))
            return [(np.flatnonzero(~is_tested), np.flatnonzero(is_tested)) for is_tested in tested]
        if problem.groups is not None:
            return ms.GroupKFold(5, shuffle=True, random_state=self.seed).split(x, groups=units)
        splitter = ms.StratifiedKFold if problem.classes else ms.KFold
        return splitter(5, shuffle=True, random_state=self.seed).split(x, y)


class AsCategories(TransformerMixin, BaseEstimator):
    """Makes the last columns pandas categories, which each booster then finds by itself."""

    def __init__(self, count):
        self.count = count

    def fit(self, x, y=None):
        last = range(x.shape[1] - self.count, x.shape[1])
        self.types_ = {at: pd.CategoricalDtype(np.unique(x[:, at]).astype(int)) for at in last}
        return self

    def transform(self, x):
        return pd.DataFrame(x).astype(dict.fromkeys(self.types_, "Int64")).astype(self.types_)


class WeighedPipeline(Pipeline):
    """Hands the weights to its model: after a random sampler, those of the rows that it drew."""

    def fit(self, x, y, sample_weight=None, model__sample_weight=None):
        weights = model__sample_weight if sample_weight is None else sample_weight
        if weights is None:
            return super().fit(x, y)
        if (sampler := self.named_steps.get("resample", "passthrough")) != "passthrough":
            sampler.fit_resample(np.zeros((len(y), 1)), y)
            weights = weights[sampler.sample_indices_]
        return super().fit(x, y, model__sample_weight=weights)


def read_dates(setting):
    def to_parts(frame):
        dates = frame.iloc[:, 0].dt
        return np.column_stack([dates.year, dates.month, dates.day_of_week, dates.hour]).astype(float)

    def to_seconds(frame):
        return ((frame - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).to_numpy()

    return FunctionTransformer(to_parts if setting == "parts" else to_seconds)


def encoder_of(encode, scaler, problem, seed):
    if encode == "onehot":
        return OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    if encode == "target":
        target_type = "auto" if problem.classes else "continuous"
        return make_pipeline(TargetEncoder(target_type=target_type, cv=InsideSplit(problem, seed)), scaler)
    gap_last = FunctionTransformer(lambda frame: frame.fillna("~"))
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan if encode == "native" else -1
    )
    return make_pipeline(gap_last, codes, scaler if encode == "ordinal" else "passthrough")


def vectoriser_of(is_sparse, seed):
    """For over 100 different English texts, with over 100 words in all."""
    tfidf = TfidfVectorizer(token_pattern=r"\w+|^$", max_features=20_000, sublinear_tf=True)
    reducer = "passthrough" if is_sparse else TruncatedSVD(100, random_state=seed)
    return make_pipeline(FunctionTransformer(lambda texts: texts.fillna("")), tfidf, reducer)


def sampler_of(method, discrete, width, seed):
    """`discrete` has the positions of the columns that may not be mixed, of `width` in all."""
    if method == "smote" and len(discrete) == width:
        return over_sampling.SMOTEN(random_state=seed)
    if method == "smote" and discrete:
        return over_sampling.SMOTENC(discrete, random_state=seed)
    samplers = {
        "smote": over_sampling.SMOTE,
        "over": over_sampling.RandomOverSampler,
        "under": under_sampling.RandomUnderSampler,
    }
    return samplers[method](random_state=seed) if method else "passthrough"


def one_hot_of_last(count, width):
    """One-hot encoding after SMOTE, which needs each category in one column."""
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = list(range(width))
    return ColumnTransformer(
        [("numbers", "passthrough", columns[:-count]), ("categories", encoder, columns[-count:])]
    )
