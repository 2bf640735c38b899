"""An experiment in one line of a list: what it predicts, which model leads, and what to beware of."""

from datetime import datetime

from pydantic import Field

from foldwise.findings.finding import Finding, Severity
from foldwise.findings.registry import by_gravity
from foldwise.results.experiment import StoredExperiment
from foldwise.results.items import Answer, Item
from foldwise.store import experiments
from foldwise.store.status import Status


class Progress(Answer):
    """Counted in fits, inner ones included."""

    done: int = Field(examples=[42])
    total: int = Field(examples=[60])


class UsedDataset(Answer):
    id: str = Field(examples=["9f2c51d07a3be648"])
    name: str = Field(examples=["titanic.csv"])
    target: str = Field(examples=["Survived"])


class Leader(Answer):
    model: str = Field(examples=["svm"])
    value: float | None = Field(description="Its `metric`; null over several datasets, where ranks decide.")


class Alarm(Answer):
    code: str = Field(examples=["target_leak"])
    severity: Severity
    message: str


class Overview(Answer):
    id: str = Field(examples=["5b1e0c77d2a94f30"])
    name: str | None
    status: Status
    progress: Progress
    datasets: list[UsedDataset] = Field(description="By name, without test files.")
    metric: str = Field(examples=["f1_macro"])
    leader: Leader | None = Field(
        description="Under the split that the conclusion quotes; null until there is one."
    )
    gravest_finding: Alarm | None = Field(
        description="A critical finding, else a warning that is not about another model than the leader."
    )
    passed: bool | None
    error: str | None
    created_at: datetime


def describe_overview(experiment: StoredExperiment) -> Item:
    row, leader = experiment.row, _find_leader(experiment)
    used = experiments.list_datasets(experiment.connection, row.number)
    return {
        "id": row.id,
        "name": row.name,
        "status": row.status,
        "progress": {"done": row.fits_done, "total": row.fits},
        "datasets": [{"id": use.dataset, "name": use.name, "target": use.target} for use in used],
        "metric": row.metric,
        "leader": leader,
        "gravest_finding": _find_gravest(experiment, leader["model"] if leader else None),
        "passed": row.passed,
        "error": row.error,
        "created_at": row.created_at,
    }


def _find_leader(experiment: StoredExperiment) -> Item | None:
    if experiment.row.conclusion is None:
        return None
    if len(experiment.by_dataset) > 1:
        ranked = (row for row in experiment.read("rankings") if row["split"] == experiment.row.main_split)
        best = min(ranked, key=lambda row: row["mean_rank"], default=None)
        return best and {"model": best["model"], "value": None}
    # An experiment that was deleted just now has no dataset left.
    models = [entry for dataset in experiment.by_dataset for entry in experiment.main_board(dataset).models]
    return {"model": models[0].name, "value": models[0].value(experiment.metric)} if models else None


def _find_gravest(experiment: StoredExperiment, leader: str | None) -> Item | None:
    alarms = (
        Finding.model_construct(**item)
        for item in experiment.read("findings")
        if item["severity"] == "critical"
        or (item["severity"] == "warning" and item["model"] in (None, leader))
    )
    gravest = min(alarms, key=by_gravity, default=None)
    return gravest.model_dump(include=set(Alarm.model_fields)) if gravest else None
