"""An experiment as Python code reads it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Union

from foldwise_client import display
from foldwise_client.errors import Failed
from foldwise_client.leaderboards import Leaderboard, list_leaderboards
from foldwise_client.progress import follow
from foldwise_client.saving import save_experiment
from foldwise_client.service import ACTIVE, Json, Service, encode_spec

if TYPE_CHECKING:
    from foldwise_client.folds import Positions

AnyPath = Union[str, "os.PathLike[str]"]


class _Table:
    """A result table as an attribute. It is fetched when it is read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Result | None, owner: type) -> Any:
        return self if result is None else result.table(self._name)


class Result:
    """An experiment. Each result table is an attribute: a frame with the flat columns of its Parquet file."""

    summary = _Table()
    folds = _Table()
    predictions = _Table()
    classes = _Table()
    candidates = _Table()
    comparisons = _Table()
    rankings = _Table()
    segments = _Table()
    requirements = _Table()
    findings = _Table()
    curves = _Table()
    importances = _Table()
    diagnostics = _Table()
    models = _Table()
    plots = _Table()

    def __init__(
        self,
        service: Service,
        experiment: Json,
        as_polars: bool = False,
        errors: Mapping[str, Exception] | None = None,
    ) -> None:
        self._service = service
        self._as_polars = as_polars
        self.experiment = experiment  # As the API gives it.
        self.errors = dict(errors or {})  # What the user's own estimators raised, by name.

    @property
    def id(self) -> str:
        return self.experiment["id"]

    @property
    def status(self) -> str:
        return self.experiment["status"]

    @property
    def spec(self) -> Json:
        """The spec, with every default filled in."""
        return self.experiment["spec"]

    @property
    def conclusion(self) -> str | None:
        return self.experiment["conclusion"]

    @property
    def passed(self) -> bool | None:
        """Whether `require` is met. None if the spec has none, or the experiment has not run to its end."""
        return self.experiment["passed"]

    def wait(self, progress: bool | None = None) -> Result:
        """Wait for the end, and raise `Failed` unless it is a success. Ctrl-C ends only the waiting."""
        self.experiment = follow(self._service, self.experiment, progress)
        if self.status != "succeeded":
            cause = self.experiment["error"] or ""
            failed = Failed(f"The status of experiment {self.id} is {self.status}. {cause}".strip(), self)
            raise failed from next(iter(self.errors.values()), None)
        return self

    def cancel(self) -> None:
        self._service.cancel(self.id)
        self.experiment = self._service.poll(self.id)

    def table(self, name: str, **filters: Any) -> Any:
        """The rows of a result table that match the filters, as a frame."""
        from foldwise_client import frames

        with TemporaryDirectory() as folder:
            file = Path(folder, "table.parquet")
            self._service.save_result(self.id, f"{name}.parquet", file, filters)
            return frames.read_frame(file, self._as_polars)

    def items(self, name: str, **filters: Any) -> list[Json]:
        """The same rows as the API's nested JSON, which needs no library of frames."""
        return self._service.read_items(self.id, name, filters)

    def compare(self, other: Result | str, /, **filters: Any) -> Any:
        """A frame that tests each model against each of another experiment on the same held-out rows."""
        from foldwise_client import frames

        other_id = other.id if isinstance(other, Result) else other
        return frames.make_frame(self._service.compare(self.id, other_id, filters), self._as_polars)

    def cv(self, dataset: str | None = None, split: str | None = None) -> list[tuple[Positions, Positions]]:
        """The training and test rows of each fold, as scikit-learn's `cv` takes them.

        `dataset` and `split` are needed where the experiment has several.
        """
        from foldwise_client.folds import fetch_folds

        by_place: dict[tuple[str, str], list[tuple[Positions, Positions]]] = {}
        for each in fetch_folds(self._service, encode_spec(self.spec)):
            for fold in each.folds:
                if dataset in (None, each.name) and split in (None, fold.split):
                    by_place.setdefault((each.name, fold.split), []).append((fold.train, fold.test))
        if len(by_place) != 1:
            datasets, splits = ([part["name"] for part in self.spec[key]] for key in ("datasets", "splits"))
            raise ValueError(f"Name one `dataset` of {datasets} and one `split` of {splits}.")
        return by_place.popitem()[1]

    def save_report(self, file: AnyPath) -> None:
        """Save the HTML report."""
        self.download("report.html", file)

    def download(self, name: str, file: AnyPath | None = None, **filters: Any) -> None:
        """Save what is at `name` under the experiment's URL, such as leaderboard.tex or plots/roc-0.pdf."""
        self._service.save_result(self.id, name, Path(file or Path(name).name).expanduser(), filters)

    def save(self, folder: AnyPath) -> None:
        """Save the tables, the report, the pictures, the script, the data and any final models in a new folder."""
        save_experiment(self._service, self.experiment, Path(folder).expanduser())

    def __repr__(self) -> str:
        return f"<Result {self.id}: {self.status}>"

    def __str__(self) -> str:
        return display.write_text(*self._describe())

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return display.write_html(*self._describe())

    def _describe(self) -> tuple[str, list[Leaderboard], list[str]]:
        if self.status in ACTIVE:
            self.experiment = self._service.poll(self.id)
        boards = list(list_leaderboards(self.items("summary"), self.spec["metric"]))
        gate = {None: [], True: ["Passed: `require` is met."], False: ["NOT PASSED: `require` is not met."]}
        findings = self.items("findings")
        warnings = [
            *gate[self.passed],
            *(display.describe_requirement(row) for row in self.items("requirements") if not row["passed"]),
            *dict.fromkeys(remark for board in boards for remark in board.remarks),
            *(
                f"{severity} ({finding['code']}): {finding['message']}"
                for severity in ("critical", "warning")
                for finding in findings
                if finding["severity"] == severity
            ),
        ]
        return self.conclusion or f"The status of experiment {self.id} is {self.status}.", boards, warnings
