"""What a refusal suggests for a wrong name."""

import json

import pytest

from foldwise.refusal import Refusal, suggest
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec
from foldwise.spec.faults import parse_spec
from foldwise.spec.other_names import OTHER_NAMES


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"metric": "pr_auc"}, 'Did you mean "average_precision"?'),
        ({"metric": "AUC-ROC"}, 'Did you mean "roc_auc"?'),
        ({"metric": "f1_score"}, 'Did you mean "f1"?'),
        ({"metrics": ["neg_log_loss"]}, 'Did you mean "log_loss"?'),
        ({"metric": "sensitivity"}, 'Did you mean "recall"?'),
        ({"models": ["gbdt"]}, 'Did you mean "gradient_boosting"?'),
        ({"models": [{"kind": "rf"}]}, 'Did you mean "random_forest"?'),
        ({"models": ["LinearSVC"]}, 'Did you mean "linear_svm"?'),
        ({"models": ["RandomForestClassifier"]}, 'Did you mean "random_forest"?'),
        ({"models": ["transformer"]}, "Choose from"),
        ({"models": ["LGBMRegressor"]}, 'Did you mean "lightgbm"?'),
        ({"models": [{"kind": "knn", "k": 3}]}, 'Did you mean "n_neighbors", inside "params"?'),
        ({"splits": ["cv"]}, 'Did you mean "kfold"?'),
        ({"cv": 5}, 'Did you mean "splits"?'),
        ({"n_splits": 5}, 'Did you mean "folds", inside an entry of "splits"?'),
        ({"test_size": 0.2}, 'Put it inside an entry of "splits".'),
        ({"splits": [{"kind": "kfold", "n_splits": 5}]}, 'Did you mean "folds"?'),
        ({"splits": [{"kind": "kfold", "test_size": 0.2}]}, 'only if its kind is "holdout".'),
        ({"datasets": [{"id": "iris", "pos_label": 1}]}, 'Did you mean "positive_label"?'),
        ({"datasets": [{"id": "iris", "sample_weight": "w"}]}, 'Did you mean "weight"?'),
    ],
)
def test_another_tools_name_leads_to_foldwises(fields, advice):
    with pytest.raises(Refusal) as raised:
        parse_spec(json.dumps({"datasets": ["iris"]} | fields).encode(), Limits())
    assert advice in raised.value.detail


def test_every_suggested_name_is_in_the_spec():
    schema = json.dumps(Spec.model_json_schema())
    assert [name for name in OTHER_NAMES if f'"{name}"' not in schema] == []


@pytest.mark.parametrize(
    ("unknown", "known", "is_suggested"),
    [
        ("sample_weight", "sample", False),
        ("sampleWeight", "sample", False),
        ("pr_auc", "roc_auc", False),
        ("petal length", "petal color", False),
        ("samples", "sample", True),
        ("max_dept", "max_depth", True),
        ("maxdepth", "max_depth", True),
        ("min_sampleleaf", "min_samples_leaf", True),
        ("Total Charges", "TotalCharges", True),
        ("report", "report.html", True),
    ],
)
def test_a_misspelling_is_suggested_and_a_shared_part_is_not(unknown, known, is_suggested):
    assert suggest(unknown, [known]).startswith("Did you mean") == is_suggested
