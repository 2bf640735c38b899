"""The best script that a user would write for a spec: plain scikit-learn, imported and warm.

Its data is in memory as one array, with categories already coded. Each model and split is timed in every
sensible way to use the cores, and with scikit-learn-intelex if that is installed. The fastest counts,
so a way is given up once it has taken longer than an earlier one.
"""

import math
import time
import warnings
from dataclasses import dataclass
from functools import partial
from importlib import import_module, util
from itertools import groupby

import numpy as np
import pandas as pd
from sklearn import model_selection, preprocessing
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks.peer_scores import hand_out_row, score_part, score_pooled
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.metrics import METRICS

CORES = 2
HAS_INTELEX = util.find_spec("sklearnex") is not None
_FORESTS = {"random_forest", "extra_trees"}
# Its logistic regression is left out: on Adult it takes minutes where stock takes seconds.
_ACCELERATED = {"svm", "knn", *_FORESTS}
_THREADED = {
    "knn",
    "gradient_boosting",
    "mlp",
    "logistic_regression",
    "lda",
    "qda",
    "ridge",
    "dummy",
    *_FORESTS,
}
_SCALERS = {
    "standard": preprocessing.StandardScaler,
    "minmax": partial(preprocessing.MinMaxScaler, clip=True),
}


@dataclass
class Data:
    x: np.ndarray
    y: np.ndarray
    kinds: list[str]
    positive: int | None
    groups: np.ndarray | None

    @property
    def task(self):
        return "regression" if self.y.dtype.kind == "f" else "classification"

    @classmethod
    def of(cls, frame, dataset):
        """`dataset` is the resolved spec's."""
        features = frame[dataset["features"]]
        numeric = features.select_dtypes("number")
        text = features.drop(columns=numeric.columns)
        kinds = ["flag" if set(numeric[name].dropna().unique()) <= {0, 1} else "number" for name in numeric]
        coded = [pd.factorize(text[name], sort=True, use_na_sentinel=False)[0] for name in text]
        x = np.asfortranarray(np.column_stack([numeric.to_numpy(float), *coded]))
        classes, y = np.unique(frame[dataset["target"]].to_numpy(), return_inverse=True)
        y = classes[y].astype(float) if dataset["task"] == "regression" else y
        label = dataset["positive_label"]
        groups = frame[dataset["group"]["column"]].to_numpy() if dataset["group"] else None
        positive = None if label is None else [str(each) for each in classes].index(label)
        return cls(x, y, kinds + ["category"] * len(coded), positive, groups)

    def sampled(self, sample):
        if sample is None:
            return self
        strata = self.y if self.task == "classification" else None
        options = {"train_size": sample["rows"], "stratify": strata, "random_state": sample["seed"]}
        rows, _ = model_selection.train_test_split(np.arange(len(self.y)), **options)
        return Data(np.asfortranarray(self.x[rows]), self.y[rows], self.kinds, self.positive, None)


@dataclass(frozen=True)
class Way:
    folds_at_once: int = 1
    candidates_at_once: int = 1
    learner_jobs: int | None = None
    accelerated: bool = False
    column_major: bool = False


@dataclass
class Result:
    seconds: float
    stock_seconds: float


class TooSlowError(Exception):
    pass


def _score_before(deadline, score, *arguments):
    if time.monotonic() > deadline:
        raise TooSlowError
    return score(*arguments)


def _step(kind, x, settings):
    if kind == "category":
        return preprocessing.OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    steps = [SimpleImputer(strategy=settings["impute"])] if np.isnan(x).any() else []
    if kind == "number" and settings["scale"] != "none":
        steps.append(_SCALERS[settings["scale"]]())
    return make_pipeline(*steps) if len(steps) > 1 else steps[0] if steps else "passthrough"


def _preparation(data, settings):
    blocks = []
    for kind, run in groupby(range(len(data.kinds)), key=data.kinds.__getitem__):
        run = list(run)
        columns = slice(run[0], run[-1] + 1)
        blocks.append((str(len(blocks)), _step(kind, data.x[:, columns], settings), columns))
    return blocks[0][1] if len(blocks) == 1 else ColumnTransformer(blocks)


def _splitter(rule, grouped):
    kind, seed = rule["kind"], rule.get("seed")
    if kind == "holdout":
        splitter = (
            model_selection.StratifiedShuffleSplit if rule["stratify"] else model_selection.ShuffleSplit
        )
        return splitter(rule["repeats"], test_size=rule["test_size"], random_state=seed)
    if kind == "kfold" and grouped:
        return model_selection.StratifiedGroupKFold(rule["folds"], shuffle=True, random_state=seed)
    if kind == "kfold":
        splitter = (
            model_selection.RepeatedStratifiedKFold if rule["stratify"] else model_selection.RepeatedKFold
        )
        return splitter(n_splits=rule["folds"], n_repeats=rule["repeats"], random_state=seed)
    if kind == "time_series":
        return model_selection.TimeSeriesSplit(rule["folds"], gap=rule["gap"])
    return model_selection.LeaveOneOut()


def _learner(entry, model, seed, way):
    module, _, name = entry.estimator.rpartition(".")
    if way.accelerated:
        module = module.replace("sklearn", "sklearnex")
    learner = getattr(import_module(module), name)(**model["params"], **entry.fixed_args)
    own = {"random_state": seed, "n_jobs": way.learner_jobs}
    return learner.set_params(
        **{key: value for key, value in own.items() if key in learner.get_params() and value is not None}
    )


def _estimator(data, spec, split, model, way, deadline):
    if model["kind"] == "dummy":
        constant = METRICS[spec["metric"]].best_constant
        return DummyRegressor(strategy=constant) if data.task == "regression" else DummyClassifier()
    entry = LEARNERS[data.task][model["kind"]]
    learner, prefix = _learner(entry, model, spec["seed"], way), "model__"
    if entry.standardises_target:
        scaler = preprocessing.StandardScaler()
        learner = TransformedTargetRegressor(learner, transformer=scaler, check_inverse=False)
        prefix += "regressor__"
    steps = [("prepare", _preparation(data, model["preprocess"])), ("model", learner)]
    if way.column_major:
        steps.insert(0, ("layout", preprocessing.FunctionTransformer(np.asfortranarray)))
    if model.get("threshold") == "tune":
        inner = _splitter(split["inner"], grouped=False)
        return model_selection.TunedThresholdClassifierCV(Pipeline(steps), scoring=spec["metric"], cv=inner)
    if not model["tune"]:
        return Pipeline(steps)
    grid = {
        key: values if isinstance(values, list) else range(values["from"], values["to"] + 1)
        for key, values in model["tune"].items()
    }
    return model_selection.GridSearchCV(
        Pipeline(steps),
        {prefix + key: values for key, values in grid.items()},
        scoring=partial(_score_before, deadline, score_part, spec["metrics"], data.positive),
        refit=partial(_choose_best, spec["metric"]),
        cv=_splitter(split["inner"], grouped=False),
        n_jobs=way.candidates_at_once,
        return_train_score=spec["train_scores"],
        error_score="raise",
    )


def _choose_best(metric, results):
    return int(np.argmax(METRICS[metric].sign * results[f"mean_test_{metric}"]))


def evaluate(data, spec, split, model, way, deadline=math.inf):
    names, one_by_one = spec["metrics"], split["kind"] == "leave_one_out"
    score = partial(hand_out_row, names) if one_by_one else partial(score_part, names, data.positive)
    found = model_selection.cross_validate(
        _estimator(data, spec, split, model, way, deadline),
        data.x,
        data.y,
        groups=data.groups,
        cv=_splitter(split, data.groups is not None),
        scoring=partial(_score_before, deadline, score),
        n_jobs=way.folds_at_once,
        return_train_score=spec["train_scores"] and not one_by_one,
        error_score="raise",
    )
    if one_by_one:
        return score_pooled(names, data.positive, data.y, found)[spec["metric"]]
    return found[f"test_{spec['metric']}"].mean()


def _ways(split, model):
    one_fold = split["kind"] == "holdout" and split["repeats"] == 1
    ways = [] if one_fold else [Way(folds_at_once=CORES)]
    if model["tune"] and (one_fold or split.get("folds", 0) % CORES):
        ways.append(Way(candidates_at_once=CORES))
    if model["kind"] in _THREADED or not ways:
        ways.append(Way(learner_jobs=CORES if model["kind"] in _FORESTS else None))
    if model["kind"] in _ACCELERATED and HAS_INTELEX:
        ways.append(Way(accelerated=True))
    return ways


def _timed(*job, most_seconds=math.inf):
    with warnings.catch_warnings(action="ignore"):
        started = time.monotonic()
        try:
            value = evaluate(*job, started + most_seconds)
        except TooSlowError:
            return math.inf, None
        return time.monotonic() - started, value


def _time_ways(data, spec, split, model):
    timed = {}
    for way in _ways(split, model):
        # An error would stop joblib's processes, and the next job would pay for starting them.
        can_give_up = timed and way.folds_at_once == way.candidates_at_once == 1
        most = min(seconds for seconds, _ in timed.values()) if can_give_up else math.inf
        timed[way] = _timed(data, spec, split, model, way, most_seconds=most)
    return timed


def warm_up():
    """Starts joblib's processes, and has every way import what it needs."""
    split = {"kind": "kfold", "folds": 4, "repeats": 1, "seed": 0, "stratify": False}
    for y, metric in ((np.arange(40) % 2, "accuracy"), (np.arange(40.0), "rmse")):
        data = Data(np.arange(40.0)[:, None], y, ["number"], 1, None)
        spec = {"metrics": [metric], "metric": metric, "seed": 0, "train_scores": False}
        for kind in (kind for kind, entry in LEARNERS[data.task].items() if entry.is_installed):
            model = {"kind": kind, "params": {}, "tune": {}, "preprocess": {"scale": "minmax"}}
            for way in _ways(split, model):
                _timed(data, spec, split, model, way)


def _list_models(spec):
    return spec["models"] + [{"name": "baseline", "kind": "dummy", "tune": {}}] * spec["baseline"]


def score_as_on_a_frame(frame, spec, split_name, model_name):
    """One score, column-major and on one thread, as Foldwise promises it. Ties feel the last bit of a sum."""
    (dataset,) = spec["datasets"]
    (split,) = (split for split in spec["splits"] if split["name"] == split_name)
    (model,) = (model for model in _list_models(spec) if model["name"] == model_name)
    data = Data.of(frame, dataset).sampled(dataset["sample"])
    with threadpool_limits(1):
        return _timed(data, spec, split, model, Way(folds_at_once=CORES, column_major=True))[1]


def run(frame, spec):
    """The seconds for the resolved `spec`, and the score of each split and model."""
    (dataset,) = spec["datasets"]
    whole = Data.of(frame, dataset)
    started = time.perf_counter()
    data = whole.sampled(dataset["sample"])
    sampling = time.perf_counter() - started
    result, values = Result(sampling, sampling), {}
    for split in spec["splits"]:
        for model in _list_models(spec):
            timed = _time_ways(data, spec, split, model)
            stock = [result for way, result in timed.items() if not way.accelerated]
            result.seconds += min(seconds for seconds, _ in timed.values())
            result.stock_seconds += min(seconds for seconds, _ in stock)
            values[split["name"], model["name"]] = stock[0][1]
    return result, values
