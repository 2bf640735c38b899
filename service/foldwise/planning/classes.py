"""Plans a classification: checks its target, and resolves its positive label and its costs."""

from foldwise.evaluation.data.labels import default_positive, find_label
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import Source
from foldwise.evaluation.tasks import Classification
from foldwise.planning import columns
from foldwise.planning.target_type import FEW_VALUES
from foldwise.refusal import Refusal, listing, pointer_to, quote
from foldwise.settings import Limits
from foldwise.spec.experiment import DatasetSpec

# A text that differs in this share of the rows names no classes, unless the rows are too few to tell.
_NEARLY_ALL = 0.8
_ENOUGH_ROWS = 10


def plan_classification(spec: DatasetSpec, rows: Rows) -> Classification:
    _check_classes(rows)
    return Classification(
        classes=rows.classes,
        positive=_resolve_positive(spec, rows),
        costs=_resolve_costs(spec, rows),
        is_weighted=rows.weights is not None,
    )


def check_target(spec: DatasetSpec, source: Source, limits: Limits) -> None:
    column = source.columns[str(spec.target)]
    rows = source.description.rows - column.missing
    if column.distinct > limits.max_classes:
        problem = f"has {column.distinct:,} values, and the limit is {limits.max_classes:,} classes"
    elif spec.labels:
        return
    elif column.type == "category" and rows >= _ENOUGH_ROWS and column.distinct > _NEARLY_ALL * rows:
        problem = f"has {column.distinct:,} different texts in {rows:,} rows, so it names no classes"
    elif column.distinct <= FEW_VALUES:
        return
    elif column.type == "date":
        problem = f"holds {column.distinct:,} dates, which are neither classes nor a number"
    elif column.identifier:
        problem = f"is an identifier, because {column.identifier}"
    elif column.type == "number" and any(
        "." in label or "e" in label for label in source.coded(column.name).labels
    ):
        problem = f"has {column.distinct:,} values with fractions, so it is a measurement and not a class"
    else:
        return
    remedy = (
        'To predict its value, set `task` to "regression".'
        if column.type == "number"
        else columns.suggest_targets(source, column.name)
    )
    raise Refusal.at("/target", f"{quote(column.name)} {problem}. {remedy}")


def _check_classes(rows: Rows) -> None:
    if len(rows.classes) >= 2:
        return
    target = rows.data.target
    found = f"only the class {listing(rows.classes)}" if rows.classes else "no class"
    if rows.incomplete:
        raise Refusal.at(
            "/missing", f'Dropping {rows.incomplete:,} incomplete rows leaves {found}. Use "impute" instead.'
        )
    if rows.data.labels:
        raise Refusal.at("/labels", f"Renaming leaves {found}; two are needed. Merge fewer classes.")
    raise Refusal.at(
        "/target",
        f"{quote(target)} has {found}; two are needed. {columns.suggest_targets(rows.source, target)}",
    )


def _resolve_positive(spec: DatasetSpec, rows: Rows) -> int | None:
    if len(rows.classes) == 2:
        if spec.positive_label is None:
            return default_positive(rows.classes, rows.class_counts.tolist())
        return rows.classes.index(
            find_label(spec.positive_label, rows.classes, "/positive_label", rows.data.target)
        )
    if spec.positive_label is not None:
        raise Refusal.at(
            "/positive_label",
            f"{quote(spec.positive_label)} can be the positive label only of two classes, and there are "
            f"{len(rows.classes)}. Leave it out, or merge the others with `labels`.",
        )
    return None


def _resolve_costs(spec: DatasetSpec, rows: Rows) -> list[tuple[int, int, float]] | None:
    def find_code(label: str, *path: str) -> int:
        return rows.classes.index(
            find_label(label, rows.classes, pointer_to("costs", *path), rows.data.target)
        )

    if spec.costs is None:
        return None
    costs = [
        (find_code(actual, actual), find_code(predicted, actual, predicted), cost)
        for actual, by_predicted in spec.costs.items()
        for predicted, cost in by_predicted.items()
    ]
    if not costs:
        raise Refusal.at(
            "/costs", 'No cost is given. Write them as {"actual": {"predicted": 5}}, or leave `costs` out.'
        )
    return sorted(costs)
