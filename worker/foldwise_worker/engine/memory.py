"""About how much memory a prepared fold takes."""

from foldwise.catalog.roles import Role
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.widths import encoded_widths
from foldwise.evaluation.pipeline import Pipeline

# The table, its prepared form, and the copy that most learners make; or as many of the scores.
_COPIES_OF_A_FOLD = 3
# SMOTENC holds the indicators of each new row and of its five neighbours at once.
_COPIES_OF_A_NEW_ROW = 7


def measure_fold(rows: Rows, pipeline: Pipeline) -> tuple[int, str]:
    """Its bytes, and its size in words. It needs only the profile, so nothing is loaded."""
    resample = pipeline.settings.get("preprocess.resample")
    columns = sum(encoded_widths(rows, settings=pipeline.settings))
    count = int(rows.class_counts.max()) * len(rows.classes) if resample in ("over", "smote") else len(rows)
    values = _COPIES_OF_A_FOLD * count * max(columns, len(rows.classes))
    if resample == "smote":
        values += _count_smote_values(rows, pipeline, columns, count - len(rows))
    return (
        8 * values,
        f"a {'resampled ' * (count > len(rows))}fold of {count:,} rows and {columns:,} encoded columns",
    )


def _count_smote_values(rows: Rows, pipeline: Pipeline, columns: int, new_rows: int) -> int:
    encode = pipeline.settings.get("preprocess.encode")
    discrete = Role.ZERO_ONE + Role.CATEGORY * (encode != "target")
    features = set(rows.data.roles) - {Role.UNUSED}
    if features <= set(discrete):
        # SMOTEN holds the distances between all rows of a class.
        return 2 * int(sorted(rows.class_counts)[-2]) ** 2
    if not features & set(discrete):
        return 0
    coded = rows.columns_with(Role.CATEGORY) if encode in ("ordinal", "native") else []
    return _COPIES_OF_A_NEW_ROW * new_rows * (columns + sum(column.distinct for column in coded))
