"""The findings that carry what was decided or doubted in reading a file to the experiments that use it."""

from collections.abc import Iterator

from foldwise.planning.datasets import DatasetPlan
from foldwise.refusal import listing, quote
from foldwise.spec.findings import Finding

_MOST_FINDINGS = 20


def suspect_column(dataset: DatasetPlan) -> Iterator[Finding]:
    """One finding for each note, which names the columns that share it. Doubts come first."""
    used, left_out = set(dataset.used), {column.name for column in dataset.left_out}
    columns_by_note: dict[tuple[bool, str, str], list[str]] = {}
    for source, where in ((dataset.rows.source, ""), (dataset.test_file, " of the test file")):
        for column in source.description.columns if source else ():
            for note in column.notes:
                # A misread column of numbers may have been left out as an identifier.
                if column.name in used or (note.is_doubt and column.name in left_out):
                    columns_by_note.setdefault((note.is_doubt, note.text, where), []).append(column.name)
    doubts_first = sorted(columns_by_note.items(), key=lambda pair: not pair[0][0])
    for (is_doubt, text, where), names in doubts_first[:_MOST_FINDINGS]:
        yield Finding(
            dataset=dataset.name,
            code="suspect_column",
            severity="warning" if is_doubt else "info",
            message=f"{'Columns' if names[1:] else 'Column'} {listing(names)}{where}: {text}",
            evidence={"column": names[0], "columns": names, "in_test_file": bool(where)},
        )


def respelled_test_file(dataset: DatasetPlan) -> Iterator[Finding]:
    test = dataset.rows.data.test
    for name, spellings in test.spellings.items() if test else ():
        if name in dataset.used:
            yield Finding(
                dataset=dataset.name,
                code="test_file_differs",
                severity="info",
                message=f"The test file spells {quote(name)} in another letter case, so {listing(spellings, 3)} "
                f"were read as {listing(spellings.values(), 3)}.",
                evidence={"column": name, "kind": "letter_case"},
            )
