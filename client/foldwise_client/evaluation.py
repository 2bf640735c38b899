"""From a table and models to a result: upload, fit the user's own estimators, submit and wait."""

from __future__ import annotations

import logging
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise_client.folds import fetch_folds
from foldwise_client.leaderboards import printable
from foldwise_client.problems import Problem, load_problem
from foldwise_client.progress import progress_bar, run_to_end
from foldwise_client.result import Result
from foldwise_client.service import Json, Service, encode_spec
from foldwise_client.specs import divide_fields, list_models, upload_datasets
from foldwise_client.uploads import Uploads, upload_table

# A model's `error` may have 600 characters.
_LONGEST_CAUSE = 380
_LONGEST_NAMES = 120

_log = logging.getLogger("foldwise_client")


@dataclass(frozen=True)
class Options:
    """The arguments of `Client.evaluate` that are no part of a spec."""

    default_models: bool
    read: Mapping[str, Any]
    n_jobs: int
    progress: bool | None


def evaluate(
    service: Service,
    data: Any,
    models: Mapping[str, Any] | Sequence[Any] | None,
    fields: Mapping[str, Any],
    options: Options,
) -> Result:
    listed = None if models is None else list_models(models)
    uploads = Uploads(service, options.read)
    of_datasets, spec = divide_fields(fields)
    spec["datasets"] = upload_datasets(data, of_datasets, uploads)
    errors: dict[str, Exception] = {}
    if listed is not None:
        if options.default_models:
            listed += _choose_default_models(service, spec, listed)
        spec["models"] = listed
        if any("estimator" in model for model in listed):
            spec["models"] = _fit_estimators(service, spec, uploads, options, errors)
    experiment = run_to_end(service, encode_spec(spec), options.progress)
    return Result(service, experiment, uploads.has_polars, errors).wait()


def _choose_default_models(service: Service, spec: Json, named: Sequence[Json]) -> list[Json]:
    """The models of the spec if it named none, but for those whose names are taken."""
    plan = service.plan(encode_spec({**spec, "require": []}))
    # The experiment will name its models, and so will not have these findings.
    for finding in plan["findings"]:
        if finding["code"] == "slow_model" and "left_out" in finding["evidence"]:
            _log.warning("%s", printable(finding["message"]))
    taken = {model.get("name") or model.get("kind") for model in named}
    return [model for model in plan["spec"]["models"] if model["name"] not in taken]


def _fit_estimators(
    service: Service, spec: Json, uploads: Uploads, options: Options, errors: dict[str, Exception]
) -> list[Json]:
    """Give the spec's models with each estimator replaced by its predictions. What they raise goes to `errors`."""
    from foldwise_client.estimators import predict_folds
    from foldwise_client.inspection import check_estimator

    # Folds do not depend on the models. With stand-ins, any other fault of the spec is refused before the fits.
    stand_ins = [
        {"kind": "dummy", "name": model["name"]} if "estimator" in model else model
        for model in spec["models"]
    ]
    datasets = fetch_folds(service, encode_spec({**spec, "models": stand_ins}))
    problems = [load_problem(dataset, uploads) for dataset in datasets]
    own = {position: model for position, model in enumerate(spec["models"]) if "estimator" in model}
    for position, model in own.items():
        for problem in problems:
            check_estimator(model["name"], model["estimator"], problem, f"/models/{position}")
    models, fits = list(spec["models"]), sum(len(dataset.folds) for dataset in datasets)
    for position, model in own.items():
        name, rest = model["name"], {field: value for field, value in model.items() if field != "estimator"}
        try:
            with progress_bar(printable(name), fits, options.progress) as show:
                table = predict_folds(model["estimator"], problems, options.n_jobs, show)
        except Exception as error:
            errors[name] = error
            outcome = {"error": _explain_failure(error, problems)}
            _log.warning("%s", printable(f'"{name}" failed. {outcome["error"]}'))
        else:
            outcome = {"id": upload_table(service, table, {"name": "predictions", "as_written": True})["id"]}
        models[position] = {**rest, "kind": "predictions", **outcome}
    return models


def _explain_failure(error: Exception, problems: Sequence[Problem]) -> str:
    cause = printable(" ".join(f"{type(error).__name__}: {error}".split()))[:_LONGEST_CAUSE]
    withheld = dict.fromkeys(name for problem in problems for name in problem.withheld)
    is_named = any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", cause) for name in withheld)
    if not (withheld and (is_named or "column" in cause or "feature" in cause)):
        return cause
    listed = ", ".join(f'"{name}"' for name in withheld)
    names = textwrap.shorten(printable(listed), _LONGEST_NAMES, placeholder=" …")
    return f"{cause} (It was not given {names}. List such a column in `features`, unless it is empty.)"
