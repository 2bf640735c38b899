from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedDataset
from foldwise.refusal import listing

_MOST_FINDINGS = 20


def find(stage: PlannedDataset) -> Iterator[Notice]:
    """Yield each note of the upload once, with the columns that share it. Doubts come first."""
    dataset = stage.dataset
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
        yield Notice(
            "warning" if is_doubt else "info",
            f"{'Columns' if names[1:] else 'Column'} {listing(names)}{where}: {text}",
            {"column": names[0], "columns": names, "in_test_file": bool(where)},
        )


CHECK = Check(
    code="suspect_column",
    meaning="A column in use was corrected at upload, or may be misread.",
    gravity=230,
    stages={PlannedDataset: find},
    order=10,
)
