"""Appends a separate test file to a dataset: columns matched by name, and read as the training file's types."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import pyarrow as pa

from foldwise.evaluation.data.labels import as_number, make_label_matcher
from foldwise.evaluation.data.missing_values import with_gaps
from foldwise.evaluation.data.source import Coded, Source
from foldwise.evaluation.job import TestTable
from foldwise.ingest.description import Column
from foldwise.ingest.notes import AS_WRITTEN
from foldwise.ingest.typing.cells import MISSING_AMONG_NUMBERS
from foldwise.refusal import Fault, Refusal, listing, quote, suggest

_MOST_VALUES_MATCHED = 10_000


def match_spellings(
    training: Source, test: Source, missing_values: Mapping[str, Sequence[str]]
) -> dict[str, dict[str, str]]:
    """By column, the test file's categories that differ only in letter case from training's, or from a listed gap."""
    matched = {}
    for name, column in test.columns.items():
        if _can_match(column) and name in training.columns and _can_match(training.columns[name]):
            known = {*training.coded(name).labels, *missing_values.get(name, ())}
            matched[name] = _match_case(known, test.coded(name).labels)
    return {name: spellings for name, spellings in matched.items() if spellings}


def _can_match(column: Column) -> bool:
    return column.type == "category" and not column.identifier and column.distinct <= _MOST_VALUES_MATCHED


def _match_case(known: Collection[str], given: Sequence[str]) -> dict[str, str]:
    """The known spelling of each given label that differs from it only in letter case.

    Where either file has two spellings, such as hid and hId, they may be two values and are left alone.
    """
    known_count, given_count = (Counter(label.casefold() for label in labels) for labels in (known, given))
    spelled = {label.casefold(): label for label in known}
    return {
        label: spelled[folded]
        for label in given
        if known_count[folded := label.casefold()] == 1 == given_count[folded] and spelled[folded] != label
    }


def align_test_file(
    training: Source, test: Source, table: TestTable, missing_values: Mapping[str, Sequence[str]]
) -> Source:
    """The test file with training's spellings and, if it is sparse, with zeros for the features that it lacks."""
    changed = []
    for name, spellings in table.spellings.items():
        coded = test.coded(name)
        respelled = _map_values(coded, (spellings.get(label, label) for label in coded.labels), pa.string())
        changed.append((test.columns[name], respelled))
    if table.is_sparse:
        zeros = pa.chunked_array([pa.repeat(0, test.description.rows)])
        changed += [
            (Column(name=name, type="number", missing=0, distinct=1, min=0, max=0), zeros)
            for name in training.columns
            if name not in test.columns
        ]
    # A new spelling or a zero may be one of the values that mean a gap.
    listed = {
        column.name: missing_values[column.name] for column, _ in changed if column.name in missing_values
    }
    return with_gaps(test.with_columns(changed), listed)


def with_test_file(training: Source, test: Source, target: str, labels: Mapping[str, str] | None) -> Source:
    """One table with the test file's rows after the training file's.

    The columns keep the training file's profiles, but count the gaps of both files. `labels` renames the test
    file's classes, and is None if the target is a number.
    """
    rows, test_rows = training.description.rows, test.description.rows

    def profile(column: Column) -> Column:
        other = test.columns.get(column.name)
        # A column of another type may turn out to have gaps when it is converted.
        gaps = other.missing if other and other.type == column.type else test_rows
        return column.model_copy(update={"missing": column.missing + gaps})

    only_tested = [
        Column(name=column.name, type=column.type, missing=rows + column.missing, distinct=0)
        for column in test.description.columns
        if column.name not in training.columns
    ]

    def read(names: Sequence[str]) -> pa.Table:
        of_training, of_test = _read_present(training, names), _read_present(test, names)
        joined = [
            _join(
                of_training.get(name), of_test.get(name), rows, test_rows, labels if name == target else None
            )
            for name in names
        ]
        return pa.table(joined, names=list(names))

    columns = [*map(profile, training.description.columns), *only_tested]
    description = training.description.model_copy(update={"rows": rows + test_rows, "columns": columns})
    return Source(training.name, description, read, first_test_row=rows)


def _read_present(source: Source, names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
    known = [name for name in names if name in source.columns]
    columns = source.read(known).columns
    plain = (
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in columns
    )
    return dict(zip(known, plain, strict=True))


def _join(
    training: pa.ChunkedArray | None,
    test: pa.ChunkedArray | None,
    training_rows: int,
    test_rows: int,
    labels: Mapping[str, str] | None,
) -> pa.ChunkedArray:
    """One column of both files, in one type. `labels` is given for the target alone."""
    if training is None:
        assert test is not None
        training = pa.chunked_array([pa.nulls(training_rows, test.type)])
    if test is None:
        test = pa.chunked_array([pa.nulls(test_rows, training.type)])
    elif labels is not None or (_is_text(training) and not _is_text(test)):
        training, test = _as_labels(training, test, labels or {})
    elif training.type != test.type:
        training, test = _as_numbers(training, test)
    return pa.chunked_array([*training.chunks, *test.chunks], training.type)


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def _map_values(coded: Coded, values: Iterable[object], type_: pa.DataType) -> pa.ChunkedArray:
    return coded.spread(pa.array(list(values), type_))


def _as_labels(
    training: pa.ChunkedArray, test: pa.ChunkedArray, labels: Mapping[str, str]
) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Both columns as text, in the training file's spelling.

    A test file that holds only 1 and 2 of the codes "01", "02" and "3+" was read as numbers.
    """
    known, given = Coded.of(training), Coded.of(test)
    match_label = make_label_matcher(known.labels)
    renamed = (labels.get(label, label) for label in given.labels)
    respelled = (match_label(label) or label for label in renamed)
    return _map_values(known, known.labels, pa.string()), _map_values(given, respelled, pa.string())


def _as_numbers(training: pa.ChunkedArray, test: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Both columns as numbers, or as dates if training has those. What cannot be read so becomes a gap."""
    if not pa.types.is_timestamp(training.type):
        given = Coded.of(test)
        numbers = _map_values(given, map(as_number, given.labels), pa.float64())
        return training.cast(pa.float64(), safe=False), numbers
    if pa.types.is_timestamp(test.type):
        return training, test.cast(training.type, safe=False)
    return training, pa.chunked_array([pa.nulls(len(test), training.type)])


def check_test_columns(training: Source, test: Source, names: Iterable[str], target: str) -> None:
    unmatched = [name for name in test.columns if name not in training.columns]
    faults = []
    for name in dict.fromkeys(names):
        if name not in test.columns:
            hint = suggest(name, unmatched) if unmatched else "Add it, or leave it out with `exclude`."
            faults.append(f"The test file has no column {quote(name)}; columns are matched by name. {hint}")
        elif name == target or name not in training.columns:
            continue
        elif uncorrected := _find_uncorrected(name, training, test):
            faults.append(
                f"{quote(name)} was corrected to numbers in one file, but holds labels such as "
                f"{listing(uncorrected, 3)} in the other. "
                "Write plain numbers in both, or upload both with as_written=true."
            )
        elif wrong := _find_unreadable(training.columns[name], test):
            kind = training.columns[name].type
            faults.append(
                f"{quote(name)} holds {kind}s in training, but {listing(wrong)} in the test file. Correct those cells."
            )
    if faults:
        raise Refusal.of(Fault("/test/id", detail) for detail in faults)


def _find_uncorrected(name: str, training: Source, test: Source) -> list[str]:
    """The labels such as "3 mm" or "<1" that one file kept, if the upload of the other made numbers of its cells."""
    corrected, other = (training, test) if training.columns[name].type == "number" else (test, training)
    column = corrected.columns[name]
    if (column.type, other.columns[name].type) != ("number", "category"):
        return []
    if not any(note.text.endswith(AS_WRITTEN) for note in column.notes):
        return []
    labels = other.coded(name).labels
    return [label for label in labels if any(map(str.isdigit, label)) and as_number(label) is None]


def _find_unreadable(column: Column, test: Source) -> list[str]:
    """The test file's values that cannot be read as the training column's type."""
    if column.type in ("category", test.columns[column.name].type):
        return []
    cells = (label for label in test.coded(column.name).labels if label.lower() not in MISSING_AMONG_NUMBERS)
    return [cell for cell in cells if column.type == "date" or as_number(cell) is None]
