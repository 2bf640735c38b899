"""The client of a running service. Arrow and NumPy are imported by the calls that need them."""

from __future__ import annotations

import os
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from foldwise_client.http import OUTAGE_SECONDS, HttpService, open_session
from foldwise_client.progress import run_to_end
from foldwise_client.result import Result
from foldwise_client.service import Json, encode_spec


class Client:
    """A Foldwise service at `url`. The key's default is the variable FOLDWISE_API_KEY.

    Once the service has answered, each request is repeated through an outage of up to `outage_seconds`.
    """

    def __init__(self, url: str, key: str | None = None, *, outage_seconds: float = OUTAGE_SECONDS) -> None:
        self._session = open_session(url, os.environ.get("FOLDWISE_API_KEY") if key is None else key)
        self._service = HttpService(self._session, outage_seconds)

    def evaluate(
        self,
        data: Any,
        target: str | None = None,
        models: Mapping[str, Any] | Sequence[Any] | None = None,
        *,
        default_models: bool = False,
        read: Mapping[str, Any] | None = None,
        n_jobs: int = -1,
        progress: bool | None = None,
        **fields: Any,
    ) -> Result:
        """Evaluate models on a table, and give the result once it is there. Ctrl-C cancels.

        data: A pandas or Polars frame, a path, or the id of a dataset. Or a list of these, or of datasets' specs
            with one of these as their `id`.
        models: A list as in a spec, or by name: a kind, a model's spec or a scikit-learn estimator. Estimators are
            fitted on this machine, in `n_jobs` processes, and only their predictions are sent.
        default_models: Adds the models that Foldwise would choose to those in `models`.
        read: Options for reading the data, such as {"sheet": 2}.
        progress: Whether to show a bar. By default, in a terminal or a notebook.
        fields: Any other field of a dataset or of the spec, such as group="customer" or metric="roc_auc".
        """
        from foldwise_client.evaluation import Options, evaluate

        options = Options(default_models, read or {}, n_jobs, progress)
        return evaluate(self._service, data, models, {"target": target, **fields}, options)

    def upload(self, data: Any, name: str | None = None, **read: Any) -> Json:
        """Store a frame or a file as a dataset, and give its description, whose `id` goes into a spec."""
        from foldwise_client.uploads import upload

        return upload(self._service, data, name, read)

    def plan(self, spec: Mapping[str, Any]) -> Json:
        """A dry run: the spec with its defaults, the sizes of its folds, and the findings that need no fit."""
        return self._service.plan(encode_spec(spec))

    def submit(self, spec: Mapping[str, Any], wait: bool = True, progress: bool | None = None) -> Result:
        """Run a spec. With `wait`, give the result once it is there, and cancel on Ctrl-C."""
        if wait:
            return Result(self._service, run_to_end(self._service, encode_spec(spec), progress)).wait()
        return Result(self._service, self._service.submit(encode_spec(spec), secrets.token_hex(16)))

    def experiment(self, experiment_id: str) -> Result:
        """An earlier experiment, as it stands. Its `wait` waits for the end."""
        return Result(self._service, self._service.poll(experiment_id))

    def compare(self, experiment: Result | str, other_experiment: Result | str, /, **filters: Any) -> Any:
        """A frame that tests each model of one experiment against each of another on the same held-out rows."""
        first = experiment if isinstance(experiment, Result) else self.experiment(experiment)
        return first.compare(other_experiment, **filters)

    def close(self) -> None:
        """Close the connections. This client's results can then fetch no more tables."""
        self._session.close()
