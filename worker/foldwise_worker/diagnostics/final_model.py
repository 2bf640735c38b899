"""A model tuned and fitted on all rows, as a skops file that takes the dataset's columns by name.

It is made of scikit-learn's and NumPy's own parts alone, so it loads without Foldwise.
"""

import re
import zipfile
from collections.abc import Callable
from itertools import compress, groupby
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

from foldwise.arrays import Codes
from foldwise.evaluation.data.columns import matrix_columns, matrix_roles
from foldwise.evaluation.data.labels import as_number
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.widths import encoded_widths
from foldwise.evaluation.search import Trial
from foldwise.evaluation.splits.folds import Fold
from foldwise.ingest.description import Column
from foldwise.refusal import Refusal
from foldwise_worker.diagnostics.subject import Piece, Subject
from foldwise_worker.steps.search import ask, try_request
from foldwise_worker.steps.selection import choose
from foldwise_worker.workspace import Place

# It passes through the database and the API's memory in one piece.
_LARGEST_FILE_BYTES = 2**28
# Stands for a missing category, and sorts last.
_MISSING = "\U0010ffff"
MissingValues = dict[str, list[str]]
_INT64 = re.compile(r"0|-?[1-9][0-9]{0,17}")


def final_model(subject: Subject) -> Piece:
    # Its import lists every estimator of scikit-learn, which no other work should pay for.
    import skops.io

    rows, cell = subject.rows, subject.cell
    # A test file stays a test file.
    train = np.flatnonzero(~rows.is_of_test_file)
    candidate, threshold = _choice(subject, train)
    # As in a fold, a column with no value to learn from is left out.
    widths = encoded_widths(rows, train)
    columns = list(compress(matrix_columns(rows.data.roles, rows.source), widths))
    roles = "".join(compress(matrix_roles(rows.data.roles), widths))
    pipeline = cell.pipeline(candidate)
    model = Pipeline([("read", _reader(columns, rows.data.missing_values)), *pipeline.build(roles).steps])
    labels = _labels(rows)
    if threshold is not None and cell.job.task.positive is not None:
        model = FixedThresholdClassifier(
            model, threshold=threshold, pos_label=labels.item(cell.job.task.positive)
        )
    subject.workspace.reserve(cell)
    subject.on_new_fit()
    fit = _fit_on_codes if pipeline.learner.needs_coded_labels else type(model).fit
    fit(model, _features(rows, columns, train), labels[rows.y[train]])
    file = skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    if len(file) > _LARGEST_FILE_BYTES:
        raise Refusal(
            f"The model's file has {len(file) / 2**20:,.0f} MiB; the limit is {_LARGEST_FILE_BYTES >> 20} MiB. "
            "Use `sample`, or fewer or shallower trees."
        )
    return Piece({"params": cell.params(candidate, threshold), "rows": len(train)}, file)


def _choice(subject: Subject, train: Codes) -> tuple[int, float | None]:
    """As in an outer fold whose training part is all rows."""
    workspace, cell = subject.workspace, subject.cell
    if not cell.job.search:
        return 0, cell.job.model.fixed_threshold
    whole, trials = Place((cell.data_key, "all rows"), Fold(0, 0, train, train[:0])), list[Trial]()
    while requests := ask(workspace, cell, whole, trials):
        trials += [try_request(workspace, cell, whole, request, subject.on_new_fit) for request in requests]
    return choose(cell, trials).winner()


def _labels(rows: Rows) -> np.ndarray:
    """As text, 10 would come before 2, and ties would fall otherwise than in the folds.

    Fractions stay text, since scikit-learn takes them for a regression's target.
    """
    is_numeric = rows.source.columns[rows.data.target].type == "number"
    are_integers = is_numeric and all(map(_INT64.fullmatch, rows.classes))
    return np.array(rows.classes, dtype=np.int64 if are_integers else object)


def _fit_on_codes(model: Pipeline | FixedThresholdClassifier, features: pa.Table, labels: np.ndarray) -> None:
    """Fit on the labels' codes, since a forest looks for the weight of the class "7" under the integer 7."""
    classes, codes = np.unique(labels, return_inverse=True)
    model.fit(features, codes)
    getattr(model, "estimator_", model)[-1].classes_ = classes


def _features(rows: Rows, columns: list[Column], train: Codes) -> pa.Table:
    table = rows.source.read([column.name for column in columns]).take(rows.positions[train])
    # Straight from a dictionary to NumPy, Arrow would fill the gaps with a value.
    return table.cast(pa.schema((it.name, getattr(it.type, "value_type", it.type)) for it in table.schema))


def _reader(columns: list[Column], missing_values: MissingValues) -> Any:
    """From named columns to the matrix that a script's pipeline takes: numbers, then the codes of categories."""
    runs = groupby(columns, key=lambda column: (_reader_for(column), missing_values.get(column.name, [])))
    blocks = ((read(gap_values), [it.name for it in run]) for (read, gap_values), run in runs)
    return make_column_transformer(*blocks, verbose_feature_names_out=False)


def _reader_for(column: Column) -> Callable[[list[str]], Any]:
    if column.type != "category":
        return _numbers
    values = {it.value.lower() for it in column.commonest or []}
    return _answers if column.distinct <= 2 and values <= {"true", "false", "yes", "no"} else _texts


def _numbers(gap_values: list[str]) -> Any:
    if not gap_values:
        return _cast("float64")
    return make_pipeline(*_mark_gaps(gap_values), _replace(_MISSING, np.nan), _cast("float64"))


def _answers(gap_values: list[str]) -> Pipeline:
    """An upload reads them in any letter case, and a boolean's text is "True"."""
    return _texts(gap_values, FunctionTransformer(np.strings.lower, feature_names_out="one-to-one"))


def _texts(gap_values: list[str], *respelling: Any) -> Pipeline:
    """New rows may have a category such as "2" as a number."""
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return make_pipeline(*_mark_gaps(gap_values), _cast("str"), *respelling, codes)


def _mark_gaps(gap_values: list[str]) -> list[Any]:
    """New rows may have a gap as NaN, as None, or as one of `missing_values` in text or as a number."""
    numbers = [number for number in map(as_number, gap_values) if number is not None]
    return [_cast("object"), *(_replace(gap, _MISSING) for gap in (np.nan, None, *gap_values, *numbers))]


def _replace(old: object, new: object) -> SimpleImputer:
    return SimpleImputer(missing_values=old, strategy="constant", fill_value=new, keep_empty_features=True)


def _cast(dtype: str) -> FunctionTransformer:
    return FunctionTransformer(np.asarray, kw_args={"dtype": dtype}, feature_names_out="one-to-one")
