"""Gives each column of a dataset its role, from the spec and the column's profile."""

from collections.abc import Iterator

from foldwise.catalog.roles import Role
from foldwise.evaluation.data.source import Source
from foldwise.ingest.description import Column
from foldwise.refusal import Fault, Refusal, listing, pointer_to, quote, suggest
from foldwise.spec.experiment import DatasetSpec

_TARGET_NAMES = {"target", "label", "class", "y"}
_LIKELY_CLASSES = 30
_ROLES_WITH_NO_FEATURES = ("order_by", "id_column", "weight")


def check_names(spec: DatasetSpec, source: Source, at: str, reserved: dict[str, str]) -> None:
    """Refuse names of columns that the table lacks. `reserved` has those named outside the dataset, by pointer."""
    faults = [
        Fault(
            pointer, f"{quote(name)} is not a column of {quote(source.name)}. {suggest(name, source.columns)}"
        )
        for pointer, name in [*_named_columns(spec, at), *reserved.items()]
        if name not in source.columns
    ]
    if faults:
        raise Refusal.of(faults)


def _named_columns(spec: DatasetSpec, at: str) -> Iterator[tuple[str, str]]:
    for field in ("target", *_ROLES_WITH_NO_FEATURES):
        if (name := getattr(spec, field)) is not None:
            yield f"{at}/{field}", name
    if spec.group and spec.group.column is not None:
        yield f"{at}/group", spec.group.column
    if spec.group and spec.group.text is not None:
        yield f"{at}/group/text", spec.group.text
    for field in ("features", "exclude", "categorical", "text", "segments"):
        for position, name in enumerate(getattr(spec, field) or []):
            yield f"{at}/{field}/{position}", name
    for name in spec.missing_values:
        yield at + pointer_to("missing_values", name), name


def find_target(spec: DatasetSpec, source: Source, at: str) -> str:
    by_name = [name for name in source.columns if name.casefold() in _TARGET_NAMES]
    target = spec.target or source.description.target or (by_name[0] if len(by_name) == 1 else None)
    if target is None:
        raise Refusal.at(
            f"{at}/target", f"{quote(source.name)} declares no target. {suggest_targets(source)}"
        )
    return target


def check_target_places_no_row(spec: DatasetSpec, at: str, reserved: dict[str, str]) -> None:
    if spec.weight == spec.target:
        raise Refusal.at(
            f"{at}/weight",
            f"{quote(spec.weight)} is the target. To weigh rows by it, copy it into a column of its own.",
        )
    placing = {f"{at}/group": spec.group and spec.group.column, f"{at}/order_by": spec.order_by, **reserved}
    for pointer, name in placing.items():
        if name == spec.target:
            harm = (
                "It is right by definition"
                if pointer.startswith("/models")
                else "Folds made by it would test targets that no model has seen"
            )
            raise Refusal.at(pointer, f"{quote(name)} is the target. {harm}. Name another column.")


def suggest_targets(source: Source, rejected: str | None = None) -> str:
    """The sentence that ends a refusal of the target. Files mostly put it last, or else first."""
    columns = source.description.columns
    at_the_ends, others = (
        columns[-1:] + columns[:1],
        sorted(columns[1:-1], key=lambda column: column.distinct),
    )
    likely = [
        column.name
        for column in at_the_ends + others
        if 2 <= column.distinct <= _LIKELY_CLASSES and column.name != rejected and not column.identifier
    ]
    if not likely:
        return f"Set `target` to the column to predict, such as {quote(columns[-1].name)}."
    return f"Set `target` to the column to predict. These could be classes: {listing(dict.fromkeys(likely[:8]))}."


def unassigned_columns(spec: DatasetSpec, source: Source, reserved: dict[str, str]) -> list[Column]:
    """The columns that the spec neither excludes nor gives another role."""
    taken = {spec.target, spec.order_by, spec.id_column, spec.weight, *spec.exclude, *reserved.values()}
    if spec.group:
        taken.add(spec.group.column)
    return [column for column in source.description.columns if column.name not in taken]


def find_left_out(
    spec: DatasetSpec, source: Source, reserved: dict[str, str], takes_dates: bool
) -> list[Column]:
    """The columns that would be features by default, were they not identifiers or dates."""
    return [
        column
        for column in unassigned_columns(spec, source, reserved)
        if column.left_out_because
        and column.name not in (spec.text or [])
        and not (takes_dates and column.type == "date" and not column.identifier)
    ]


def choose_features(
    spec: DatasetSpec, source: Source, at: str, reserved: dict[str, str], left_out: list[Column], learns: bool
) -> list[str]:
    """The names of the features, in the order of the file, whatever their order in the spec."""
    if spec.features is None:
        chosen = {column.name for column in unassigned_columns(spec, source, reserved)}
        chosen -= {column.name for column in left_out}
    else:
        _check_named_features(spec, at, reserved)
        chosen = set(spec.features) - set(spec.exclude)
    features = [name for name, column in source.columns.items() if name in chosen and column.distinct]
    if learns and not features:
        raise Refusal.at(
            f"{at}/features",
            f"No column of {quote(source.name)} is left to learn from: each is empty, an identifier or a date, "
            "is excluded or has another role. Name the columns to use in `features`.",
        )
    return features


def _check_named_features(spec: DatasetSpec, at: str, reserved: dict[str, str]) -> None:
    barred = {name: f"is used by {pointer}" for pointer, name in reserved.items()}
    if spec.weight is not None:
        barred[spec.weight] = "is the weight"
    barred[str(spec.target)] = "is the target"
    faults = [
        Fault(
            f"{at}/features/{position}",
            f"{quote(name)} {barred[name]}, so it cannot be a feature. Remove it.",
        )
        for position, name in enumerate(spec.features or [])
        if name in barred
    ]
    if faults:
        raise Refusal.of(faults)


def assign_roles(spec: DatasetSpec, source: Source) -> str:
    features, categorical, texts = set(spec.features or []), set(spec.categorical), set(spec.text or [])
    return "".join(
        _feature_role(column, column.name in categorical, column.name in texts)
        if column.name in features
        else Role.UNUSED
        for column in source.description.columns
    )


def _feature_role(column: Column, is_categorical: bool, is_text: bool) -> Role:
    if is_text:
        return Role.TEXT
    if is_categorical or column.type == "category":
        return Role.CATEGORY
    if column.type == "date":
        return Role.DATE
    if column.distinct <= 2 and column.min in (0, 1) and column.max in (0, 1):
        return Role.ZERO_ONE
    return Role.NUMBER
