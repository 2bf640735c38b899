"""Appends a separate test file to a dataset: columns matched by name, and read as the training file's types."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from foldwise.evaluation.data.labels import as_number, spelling_among, to_label
from foldwise.evaluation.data.source import Coded, Source
from foldwise.evaluation.job import TestTable
from foldwise.ingest.description import Column
from foldwise.ingest.typing.cells import MISSING_AMONG_NUMBERS
from foldwise.refusal import Fault, Refusal, listing, quote, suggest

_MOST_VALUES_MATCHED = 10_000


def match_spellings(training: Source, test: Source) -> dict[str, dict[str, str]]:
    """By column, the test file's categories that differ from training's only in letter case."""
    matched = {}
    for name, column in test.columns.items():
        both = column, training.columns.get(name)
        if all(
            it and it.type == "category" and not it.identifier and it.distinct <= _MOST_VALUES_MATCHED
            for it in both
        ):
            matched[name] = _match_case(training.coded(name).labels, test.coded(name).labels)
    return {name: spellings for name, spellings in matched.items() if spellings}


def _match_case(known: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    """Where either file has two spellings, such as hid and hId, they may be two values and are left alone."""
    known_count, given_count = (Counter(label.casefold() for label in labels) for labels in (known, given))
    spelled = {label.casefold(): label for label in known}
    return {
        label: spelled[folded]
        for label in given
        if known_count[folded := label.casefold()] == 1 == given_count[folded] and spelled[folded] != label
    }


def align_test_file(training: Source, test: Source, table: TestTable) -> Source:
    """The test file with training's spellings and, if it is sparse, with zeros for the features that it lacks."""
    changed = []
    for name, spellings in table.spellings.items():
        coded = test.coded(name)
        respelled = _mapped(coded, (spellings.get(label, label) for label in coded.labels), pa.string())
        changed.append((test.columns[name], respelled))
    if table.is_sparse:
        zeros = pa.chunked_array([pa.repeat(0, test.description.rows)])
        changed += [
            (Column(name=name, type="number", missing=0, distinct=1, min=0, max=0), zeros)
            for name in training.columns
            if name not in test.columns
        ]
    return test.with_columns(changed)


def with_test_file(training: Source, test: Source, target: str, labels: Mapping[str, str]) -> Source:
    """The test file's rows follow the others. Profiles stay the training file's, but count the gaps of both."""
    rows = training.description.rows

    def profile(column: Column) -> Column:
        other = test.columns.get(column.name)
        # A column of another type may turn out to have gaps when it is converted.
        gaps = other.missing if other and other.type == column.type else test.description.rows
        return column.model_copy(update={"missing": column.missing + gaps})

    only_tested = [
        Column(name=column.name, type=column.type, missing=rows + column.missing, distinct=0)
        for column in test.description.columns
        if column.name not in training.columns
    ]

    def read(names: Sequence[str]) -> pa.Table:
        first, second = (_present(source, names) for source in (training, test))
        return pa.table(
            [
                _joined(
                    first.get(name),
                    second.get(name),
                    rows,
                    test.description.rows,
                    labels if name == target else None,
                )
                for name in names
            ],
            names=list(names),
        )

    columns = [*map(profile, training.description.columns), *only_tested]
    description = training.description.model_copy(
        update={"rows": rows + test.description.rows, "columns": columns}
    )
    return Source(training.name, description, read, first_test_row=rows)


def _present(source: Source, names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
    known = [name for name in names if name in source.columns]
    columns = source.read(known).columns
    plain = (it.cast(it.type.value_type) if pa.types.is_dictionary(it.type) else it for it in columns)
    return dict(zip(known, plain, strict=True))


def _joined(
    first: pa.ChunkedArray | None,
    second: pa.ChunkedArray | None,
    first_rows: int,
    second_rows: int,
    labels: Mapping[str, str] | None,
) -> pa.ChunkedArray:
    """`labels` is given for the target alone."""
    if first is None:
        assert second is not None
        first = pa.chunked_array([pa.nulls(first_rows, second.type)])
    if second is None:
        second = pa.chunked_array([pa.nulls(second_rows, first.type)])
    elif labels is not None or (_is_text(first) and not _is_text(second)):
        first, second = _as_labels(first, second, labels or {})
    elif first.type != second.type:
        first, second = _as_numbers(first, second)
    return pa.chunked_array([*first.chunks, *second.chunks], first.type)


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def _mapped(coded: Coded, values: Iterable[object], type_: pa.DataType) -> pa.ChunkedArray:
    return coded.spread(pa.array(list(values), type_))


def _as_labels(
    first: pa.ChunkedArray, second: pa.ChunkedArray, labels: Mapping[str, str]
) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """A test file that holds only 1 and 2 of the codes "01", "02" and "3+" was read as numbers."""
    known, given = Coded.of(first), Coded.of(second)
    spelled = spelling_among(known.labels)
    renamed = (labels.get(label, label) for label in given.labels)
    return _mapped(known, known.labels, pa.string()), _mapped(
        given, (spelled(it) or it for it in renamed), pa.string()
    )


def _as_numbers(first: pa.ChunkedArray, second: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    if pa.types.is_timestamp(first.type):
        is_date = pa.types.is_timestamp(second.type)
        return first, second.cast(first.type, safe=False) if is_date else pa.chunked_array(
            [pa.nulls(len(second), first.type)]
        )
    given = Coded.of(second)
    return first.cast(pa.float64(), safe=False), _mapped(given, map(as_number, given.labels), pa.float64())


def check_test_columns(training: Source, test: Source, names: Iterable[str], target: str) -> None:
    unmatched = [name for name in test.columns if name not in training.columns]
    faults = []
    for name in dict.fromkeys(names):
        if name not in test.columns:
            hint = suggest(name, unmatched) if unmatched else "Add it, or leave it out with `exclude`."
            faults.append(f"The test file has no column {quote(name)}; columns are matched by name. {hint}")
        elif (
            name != target and name in training.columns and (odd := _unreadable(training.columns[name], test))
        ):
            kind = training.columns[name].type
            faults.append(
                f"{quote(name)} holds {kind}s in training, but {listing(odd)} in the test file. Correct those cells."
            )
    if faults:
        raise Refusal.of(Fault("/test/id", detail) for detail in faults)


def _unreadable(column: Column, test: Source) -> list[str]:
    if column.type in ("category", test.columns[column.name].type):
        return []
    cells = (to_label(it) for it in test.coded(column.name).labels if it.lower() not in MISSING_AMONG_NUMBERS)
    return [cell for cell in cells if column.type == "date" or as_number(cell) is None]
