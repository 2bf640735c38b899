"""The catalog and OpenAPI say what a spec may hold, and agree with scikit-learn."""

import re

import pytest
from pydantic import TypeAdapter, ValidationError
from sklearn.utils.validation import has_fit_parameter

from foldwise.catalog.learners import LEARNERS
from tests.harness.client import checked
from tests.oracle.pipeline import CHANGED_DEFAULTS, ESTIMATORS, REGRESSORS
from tests.oracle.scores import LOSSES, OF_NUMBERS, metrics_for


@pytest.fixture(scope="module")
def catalog(api):
    return checked(api.get("/v1/catalog"))


@pytest.fixture(scope="module")
def models(catalog):
    """Those that a library fits."""
    kinds = {model["kind"]: model for model in catalog["models"] if model["kind"] != "tricks"}
    assert kinds.pop("external")["estimator"] is kinds.pop("predictions")["estimator"] is None
    return kinds


def of_scikit_learn(models):
    """Each task and kind that scikit-learn fits, with its entry and the oracle's class."""
    for task, classes in (("classification", ESTIMATORS), ("regression", REGRESSORS)):
        entries = {kind: model["by_task"][task] for kind, model in models.items() if task in model["tasks"]}
        assert entries.keys() == {*classes, "lightgbm", "xgboost"}
        for kind, estimator_class in classes.items():
            yield task, kind, entries[kind], estimator_class


@pytest.fixture(scope="module")
def openapi(api):
    return checked(api.get("/openapi.json"))


def test_defaults_are_scikit_learns_but_for_the_documented_ones(models):
    # JSON has no tuple, and a null var_smoothing is settled by the columns.
    respelled = {"mlp": {"hidden_layer_sizes": [100]}, "naive_bayes": {"var_smoothing": None}}
    for _, kind, model, estimator_class in of_scikit_learn(models):
        estimator = estimator_class(**CHANGED_DEFAULTS.get(kind, {}))
        expected = estimator.get_params() | respelled.get(kind, {})
        assert {name: it["default"] for name, it in model["params"].items()}.items() <= expected.items(), kind
        assert (model["scores"] == "probability") == hasattr(estimator, "predict_proba")
        assert model["takes_weights"] == has_fit_parameter(estimator, "sample_weight")


def test_every_value_that_a_spec_may_give_is_one_that_scikit_learn_takes(models):
    """Workers skip scikit-learn's own check of parameters, so the catalog must be at least as strict."""
    for task, kind, model, estimator_class in of_scikit_learn(models):
        for name, parameter in LEARNERS[task][kind].params.items():
            adapter = TypeAdapter(parameter.values.annotation)
            words = re.findall(r'"(.+?)"', model["params"][name]["allowed"])
            for given in [-2, -1, 0, 0.0, 0.5, 1, 1.0, 1.5, 2, 256, True, None, [3], *words]:
                try:
                    value = adapter.validate_python(given, strict=True)
                except ValidationError:
                    continue
                if (name, value) != ("var_smoothing", None):
                    estimator_class(**{name: value})._validate_params()


def test_the_catalog_lists_splits_metrics_findings_and_limits(catalog):
    kinds = {"holdout", "kfold", "leave_one_out", "time_series", "predefined", "test_set", "auto"}
    assert {split["kind"] for split in catalog["splits"]} == kinds
    directions = {metric["name"]: metric["direction"] for metric in catalog["metrics"]}
    assert directions.keys() == {*metrics_for(positive=1), "cost", *OF_NUMBERS}
    assert {name for name, better in directions.items() if better == "lower"} == {*LOSSES, "cost"}
    assert {"rare_class", "identifier_column", "possible_groups"} <= {
        it["code"] for it in catalog["findings"]
    }
    assert catalog["limits"]["max_candidates"] == 10_000


def test_openapi_types_the_parameters_of_every_kind(openapi, models):
    schemas = openapi["components"]["schemas"]
    for kind, model in models.items():
        params = schemas[f"{kind.title().replace('_', '')}Params"]
        assert params["properties"].keys() == {
            name for entry in model["by_task"].values() for name in entry["params"]
        }
        assert params["additionalProperties"] is False
        assert all(it.keys() & {"type", "anyOf"} for it in params["properties"].values())


def test_openapi_has_no_loose_reference_and_types_every_answer(api, openapi):
    referred = set(re.findall(r'"#/components/schemas/([^"]+)"', api.get("/openapi.json").text))
    assert referred <= openapi["components"]["schemas"].keys()
    for path, operations in openapi["paths"].items():
        for operation in operations.values():
            for status, response in operation["responses"].items():
                content = response.get("content", {})
                assert status == "204" or all(it["schema"] for it in content.values()), (path, status)
                if path.startswith("/v1") and status >= "400":
                    assert list(content) == ["application/problem+json"], (path, status)


def test_the_specs_that_openapi_gives_as_examples_are_accepted(api, openapi):
    examples = openapi["components"]["schemas"]["Spec"]["examples"]
    assert examples and all(api.plan(example)["fits"] for example in examples)
