"""Resolves the `features` and `exclude` of one model. Its rows and folds stay those of the dataset."""

from collections.abc import Sequence

from foldwise.catalog.roles import Role
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.models import ModelPlan
from foldwise.refusal import Fault, Refusal, quote, suggest
from foldwise.spec.models import AnyModel, Model


def check_own_features(models: Sequence[AnyModel], datasets: Sequence[DatasetPlan]) -> None:
    """Refuse a name that is no feature of any dataset. A model may exclude what its dataset excludes too."""
    features = {name: None for dataset in datasets for name in dataset.spec.features or []}
    columns = {name for dataset in datasets for name in dataset.rows.source.columns}
    left_out = {column.name: column.left_out_because for dataset in datasets for column in dataset.left_out}
    faults = []
    for position, model in enumerate(models):
        for field in ("features", "exclude") if isinstance(model, Model) else ():
            for place, name in enumerate(getattr(model, field) or []):
                at = f"/models/{position}/{field}/{place}"
                if name not in columns:
                    faults.append(Fault(at, f"{quote(name)} is not a column. {suggest(name, features)}"))
                elif name not in features and name in left_out:
                    remedy = "Name it in the dataset's `features`, or no model uses it."
                    faults.append(
                        Fault(at, f"{quote(name)} is no feature, because {left_out[name]}. {remedy}")
                    )
                elif field == "features" and name not in features:
                    remedy = "Make it one there, and `exclude` it in the other models."
                    faults.append(Fault(at, f"{quote(name)} is not among the dataset's `features`. {remedy}"))
    if faults:
        raise Refusal.of(faults)


def choose_own_roles(model: ModelPlan, dataset: DatasetPlan) -> str | None:
    """The roles of the dataset's columns for one model, or None if they are the dataset's own."""
    written, rows = model.written, dataset.rows
    if (
        not isinstance(written, Model)
        or not model.config.reads_features
        or not (written.features or written.exclude)
    ):
        return None
    kept = set(written.features or rows.source.columns) - set(written.exclude)
    roles = "".join(
        role if name in kept else Role.UNUSED
        for name, role in zip(rows.source.columns, rows.data.roles, strict=True)
    )
    if set(roles) == {Role.UNUSED}:
        raise Refusal.at(
            f"/models/{model.position}/{'exclude' if written.exclude else 'features'}",
            f"No feature of {quote(dataset.name)} is left to this model. Keep one, or go by the baseline.",
        )
    return None if roles == rows.data.roles else roles
