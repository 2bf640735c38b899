"""Which columns of a dataset are free text."""

from foldwise.evaluation.data.source import Source
from foldwise.ingest.description import Column
from foldwise.ingest.prose import is_prose
from foldwise.planning.columns import unassigned_columns
from foldwise.refusal import Refusal, quote
from foldwise.spec.experiment import DatasetSpec

# How the reason begins where only its values make a column an identifier, and not its file's own word.
_FROM_VALUES = "its text differs"


def choose_texts(spec: DatasetSpec, source: Source, at: str, reserved: dict[str, str]) -> list[str]:
    """The spec's `text` or, by default, the possible features that read as prose."""
    if spec.text is not None:
        _check_named_texts(spec, source, at)
        return list(dict.fromkeys(spec.text))
    if spec.features is None:
        unassigned = unassigned_columns(spec, source, reserved)
        possible = [
            column for column in unassigned if (column.identifier or _FROM_VALUES).startswith(_FROM_VALUES)
        ]
    else:
        named = set(spec.features)
        possible = [column for column in source.description.columns if column.name in named]
    return [
        column.name
        for column in possible
        if column.type == "category"
        and column.name not in spec.categorical
        and _reads_as_prose(column, source)
    ]


def _reads_as_prose(column: Column, source: Source) -> bool:
    if "is_prose" in column.model_fields_set:
        return column.is_prose
    # Release 0.1.0 did not record it.
    return is_prose(source.read([column.name]).column(0))


def _check_named_texts(spec: DatasetSpec, source: Source, at: str) -> None:
    for position, name in enumerate(spec.text or []):
        column = source.columns.get(name)
        if name == spec.target:
            cause = "is the target"
        elif name in spec.categorical:
            cause = "is in `categorical` too"
        elif column and column.type != "category":
            cause = f"holds {column.type}s"
        else:
            continue
        raise Refusal.at(f"{at}/text/{position}", f"{quote(name)} {cause}, so it is no free text. Remove it.")
