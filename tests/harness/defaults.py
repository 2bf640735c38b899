"""Keeps a test's work small and the same on every table, by naming what Foldwise would otherwise choose.

The harness's clients pass each spec through `name_defaults`. A test of a choice sets that field to None, as in
`{"splits": None}`, or starts from BY_DEFAULT.
"""

FIVE_MODELS = ["decision_tree", "svm", "knn", "logistic_regression", "naive_bayes"]
BY_DEFAULT = {"models": None, "splits": None, "metric": None}


def name_defaults(spec):
    """Add five quick models, one pass of 10-fold and f1_macro, where the spec neither names nor implies others."""
    datasets = spec.get("datasets") if isinstance(spec.get("datasets"), list) else []
    fields = {
        field for dataset in datasets if isinstance(dataset, dict) for field in dataset if dataset[field]
    }
    is_regression = any(
        isinstance(dataset, dict) and dataset.get("task") == "regression" for dataset in datasets
    )
    named = {
        "models": ["ridge", "decision_tree"] if is_regression else FIVE_MODELS,
        "splits": None if fields & {"order_by", "test"} else ["kfold"],
        "metric": None if "costs" in fields or is_regression else "f1_macro",
    }
    return {
        field: value for field, value in (named | spec).items() if value is not None or field not in named
    }
