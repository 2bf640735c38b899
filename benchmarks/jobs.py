"""What is timed. Unless a job says otherwise, both sides compute its one `metric` and no training scores."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from scipy.io import arff
from sklearn import datasets

from tests.harness.defaults import BY_DEFAULT, FIVE_MODELS
from tests.harness.examples import example

_FILES = {
    "covertype": ("covertype.csv.gz", "Cover_Type", {}),
    "telco": ("Telco-Customer-Churn.csv", "Churn", {"na_values": [" "]}),
    "bank": ("bank.csv", "y", {"sep": ";"}),
    "titanic": ("titanic.csv", "Survived", {}),
    "adult": ("adult.data", "column_15", {"header": None, "skipinitialspace": True, "na_values": ["?"]}),
    "letter": ("letter-recognition.data", "column_1", {"header": None}),
    "spambase": ("spambase.data", "column_58", {"header": None}),
    "shuttle": ("shuttle.trn", "column_10", {"header": None, "sep": " "}),
    "colon": ("colon.csv", "column_2001", {"header": None}),
    "german": ("german.data", "column_21", {"header": None, "sep": " "}),
    "parkinsons": ("parkinsons.data", "status", {}),
    "red_wine": ("winequality-red.csv", "quality", {"sep": ";"}),
    "white_wine": ("winequality-white.csv", "quality", {"sep": ";"}),
    "beans": ("Dry_Bean_Dataset.xlsx", "Class", {}),
    "electricity": ("elecNormNew.arff", "class", {}),
}
# The targets of most jobs. The second is for those whose time goes to other learners than trees, forests,
# boosting, SVMs, kNN and logistic regression.
TWICE_AS_FAST = 2
NO_SLOWER = 0.95


def has_files():
    return bool(os.environ.get("FOLDWISE_TEST_DATA"))


def _read_frame(path, options):
    if path.suffix == ".xlsx":
        return pd.read_excel(path)
    if path.suffix == ".arff":
        frame = pd.DataFrame(arff.loadarff(path)[0])
        return frame.apply(lambda column: column.str.decode("ascii") if column.dtype == object else column)
    return pd.read_csv(path, float_precision="round_trip", **options)


def load(name, client):
    """The peer's frame, and the spec's entry for the same data."""
    if name not in _FILES:
        bunch = getattr(datasets, f"load_{name}")(as_frame=True)
        return bunch.data.assign(target=bunch.target_names[bunch.target]), {"id": name}
    file, target, options = _FILES[name]
    path = Path(os.environ["FOLDWISE_TEST_DATA"], file)
    frame = _read_frame(path, options)
    frame.columns = [
        f"column_{column + 1}" if isinstance(column, int) else column for column in frame.columns
    ]
    return frame, {"id": client.upload(path, name)["id"], "target": target}


@dataclass(frozen=True)
class Job:
    title: str
    data: str
    spec: dict
    dataset: dict = field(default_factory=dict)
    target: float = TWICE_AS_FAST  # The least ratio of the peer's time to ours.

    @property
    def can_run(self):
        return self.data not in _FILES or has_files()

    def spec_for(self, entry):
        lean = {"metrics": [], "train_scores": False, "reuse": False}
        named = {"models": FIVE_MODELS, "splits": ["kfold"], "metric": "f1_macro"}
        return lean | named | self.spec | {"datasets": [entry | self.dataset]}


def tuned(kind, **tune):
    return {"kind": kind, "tune": tune}


def on(split, *models, **more):
    return {"splits": [split], "models": list(models), **more}


def sample(rows):
    return {"sample": {"rows": rows}}


_FIVE_FOLD = {"kind": "kfold", "folds": 5}
_ALL_SCORES = {"metrics": None, "train_scores": True}
_LINEAR = ("logistic_regression", "linear_svm", "lda", "qda", "bernoulli_nb", "multinomial_nb")

EXAMPLES = {
    "splits": Job(
        "Five models, three splits, every metric",
        "breast_cancer",
        example("splits") | {"metrics": None},
        target=4,
    ),
    "covertype": Job(
        "Tuned models, 20,000 rows of Covertype", "covertype", example("covertype"), sample(20_000), target=3
    ),
    "svm": Job(
        "Tuned SVM, 10,000 training rows",
        "covertype",
        on({"kind": "holdout", "test_size": 0.2}, tuned("svm", C=[1, 10, 100])),
        sample(12_500),
        target=3,
    ),
    "choose_k": Job(
        "Search for kNN's k",
        "breast_cancer",
        on("holdout", example("choose_k")["models"][0], metric="f1"),
        target=20,
    ),
}

SUITE = {
    "categorical": Job("Five models, 10-fold, Telco", "telco", {}),
    "small": Job(
        "Five models, 10 × 10-fold, Titanic", "titanic", {"splits": [{"kind": "kfold", "repeats": 10}]}
    ),
    "wide": Job(
        "Five models, leave-one-out and 10 × 10-fold, colon",
        "colon",
        {"splits": ["leave_one_out", {"kind": "kfold", "repeats": 10}]},
    ),
    "tall": Job(
        "Tree and naive Bayes, all Covertype", "covertype", on("holdout", "decision_tree", "naive_bayes")
    ),
    "forest": Job(
        "One forest, 100,000 rows", "covertype", on("holdout", "random_forest"), dataset=sample(100_000)
    ),
    "forest_sizes": Job(
        "Forest sizes, nested, German credit",
        "german",
        on(_FIVE_FOLD, tuned("random_forest", n_estimators=[25, 50, 100, 200])),
    ),
    "knn_ties": Job(
        "kNN grid on tied distances, letters",
        "letter",
        on("holdout", tuned("knn", n_neighbors={"from": 1, "to": 15}, weights=["uniform", "distance"])),
    ),
    "svm_many": Job(
        "SVM grid, many support vectors, bank",
        "bank",
        on("holdout", tuned("svm", C=[0.3, 1, 3, 10], gamma=[0.02, 0.1])),
    ),
    "svm_few": Job(
        "SVM grid, few support vectors, shuttle",
        "shuttle",
        on("holdout", tuned("svm", C=[10, 100, 1000], gamma=[0.1, 0.5]), metric="accuracy"),
        dataset=sample(40_000),
    ),
    "linear": Job(
        "Linear and Bayes models, 10-fold, Adult", "adult", on("kfold", *_LINEAR), target=NO_SLOWER
    ),
    "mlp": Job("MLP, 10-fold, digits", "digits", on("kfold", "mlp"), target=NO_SLOWER),
    "threshold": Job(
        "Tuned threshold, nested, Telco",
        "telco",
        on("kfold", {"kind": "logistic_regression", "threshold": "tune"}, metric="f1"),
    ),
    "boosting": Job(
        "Boosting stages, Adult",
        "adult",
        on("holdout", tuned("gradient_boosting", max_iter=[25, 50, 100, 200])),
    ),
    "tree_grid": Job(
        "Tree grid, nested, spambase",
        "spambase",
        on(_FIVE_FOLD, tuned("decision_tree", max_depth=[3, 6, 12, 24, None], min_samples_leaf=[1, 5])),
    ),
    "logistic_grid": Job(
        "Logistic grid, nested, Telco",
        "telco",
        on(_FIVE_FOLD, tuned("logistic_regression", C=[0.001, 0.01, 0.1, 1, 10, 100])),
    ),
    "time": Job(
        "Extra trees, AdaBoost, kNN in time order, Adult",
        "adult",
        on("time_series", "extra_trees", "adaboost", "knn"),
        target=NO_SLOWER,
    ),
    "groups": Job("Five models by group, bank", "bank", {}, dataset={"group": "day"}),
    "adaboost": Job(
        "AdaBoost sizes, spambase",
        "spambase",
        on("holdout", tuned("adaboost", n_estimators=[50, 100, 200], learning_rate=[0.5, 1])),
        target=NO_SLOWER,
    ),
}

DEFAULTS = {
    "defaults_small": Job("Default spec, breast cancer", "breast_cancer", BY_DEFAULT | _ALL_SCORES, target=4),
    "defaults_telco": Job("Default spec, Telco", "telco", BY_DEFAULT | _ALL_SCORES, target=4),
    "defaults_choose_k": Job(
        "Search for kNN's k, default scores",
        "breast_cancer",
        EXAMPLES["choose_k"].spec | _ALL_SCORES,
        target=20,
    ),
}

REGRESSION = {
    "regression_defaults": Job(
        "Default regressors, 10-fold, white wine's alcohol",
        "white_wine",
        _ALL_SCORES | {"models": None, "metric": "rmse"},
        dataset={"target": "alcohol"},
    ),
    "regression_boosting": Job(
        "Boosting, 5-fold, Adult's hours of work",
        "adult",
        on(_FIVE_FOLD, "gradient_boosting", metric="rmse"),
        dataset={"target": "column_13", "task": "regression"},
        target=1.5,
    ),
    "regression_grids": Job(
        "Tuned forest, kNN and SVR, Telco's monthly charges",
        "telco",
        on(
            "holdout",
            tuned("random_forest", n_estimators=[25, 50, 100]),
            tuned("knn", n_neighbors=[3, 5, 9, 15, 25], weights=["uniform", "distance"]),
            tuned("svm", C=[0.3, 1, 3]),
            metric="mae",
        ),
        dataset={"target": "MonthlyCharges"},
    ),
}

# Never profile or tune on these. They show whether the gains carry over to other work.
HELD_OUT = {
    "parkinsons": Job(
        "SVM grid, nested, Parkinson's",
        "parkinsons",
        on("kfold", tuned("svm", C=[0.1, 1, 10, 100], gamma=[0.01, 0.1])),
        dataset={"exclude": ["name"]},
    ),
    "red_wine": Job(
        "Forest and extra trees, 10-fold, red wine",
        "red_wine",
        on("kfold", "random_forest", "extra_trees", metric="accuracy"),
    ),
    "white_wine": Job(
        "Boosting with seven classes, 5-fold, white wine",
        "white_wine",
        on(_FIVE_FOLD, "gradient_boosting", metric="accuracy"),
    ),
    "beans": Job("Five models, 10-fold, dry beans", "beans", {}),
    "electricity": Job(
        "Forest and boosting in time order, electricity",
        "electricity",
        on("time_series", "random_forest", "gradient_boosting"),
    ),
    "leaf_sizes": Job(
        "Tree grid by entropy, 150,000 rows",
        "covertype",
        on(
            "holdout", tuned("decision_tree", min_samples_leaf=[1, 20]) | {"params": {"criterion": "entropy"}}
        ),
        dataset=sample(150_000),
    ),
}

JOBS = EXAMPLES | SUITE | DEFAULTS | REGRESSION | HELD_OUT
