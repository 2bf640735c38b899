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
from foldwise.evaluation.data.labels import as_number, to_label
from foldwise.evaluation.data.missing_values import find_gap_values
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.widths import encoded_widths
from foldwise.evaluation.search import Trial
from foldwise.evaluation.splits.folds import Fold
from foldwise.ingest.description import Column
from foldwise.refusal import Refusal
from foldwise.store.sources import open_job_source
from foldwise_worker.diagnostics.context import DiagnosticContext, Piece
from foldwise_worker.steps.search import ask, try_request
from foldwise_worker.steps.selection import choose
from foldwise_worker.workspace import KeyedFold

# It passes through the database and the API's memory in one piece.
_LARGEST_FILE_BYTES = 2**28
# Stands for a missing category, and sorts last.
_MISSING = "\U0010ffff"
MissingValues = dict[str, list[str]]
_INT64 = re.compile(r"0|-?[1-9][0-9]{0,17}")


def final_model(context: DiagnosticContext) -> Piece:
    # Its import lists every estimator of scikit-learn, which no other work should pay for.
    import skops.io

    rows, cell = context.rows, context.cell
    # A test file stays a test file.
    train = np.flatnonzero(~rows.is_of_test_file)
    candidate, threshold = _choose_candidate(context, train)
    # As in a fold, a column with no value to learn from is left out.
    widths = encoded_widths(rows, train)
    columns = list(compress(matrix_columns(rows.data.roles, rows.source), widths))
    roles = "".join(compress(matrix_roles(rows.data.roles), widths))
    pipeline = cell.pipeline(candidate)
    model = Pipeline(
        [("read", _make_reader(columns, _list_gap_values(context))), *pipeline.build(roles).steps]
    )
    labels = _make_labels(rows)
    weights = {} if rows.weights is None else {f"{model.steps[-1][0]}__sample_weight": rows.weights[train]}
    if threshold is not None and cell.job.task.positive is not None:
        model = FixedThresholdClassifier(
            model, threshold=threshold, pos_label=labels.item(cell.job.task.positive)
        )
    context.workspace.reserve(cell)
    context.on_new_fit()
    fit = _fit_on_codes if pipeline.learner.needs_coded_labels else type(model).fit
    y = labels[rows.y[train]] if rows.classes else rows.y[train]
    fit(model, _read_features(rows, columns, train), y, **weights)
    file = skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    if len(file) > _LARGEST_FILE_BYTES:
        raise Refusal(
            f"The model's file has {len(file) / 2**20:,.0f} MiB; the limit is {_LARGEST_FILE_BYTES >> 20} MiB. "
            "Use `sample`, or fewer or shallower trees."
        )
    return Piece({"params": cell.params(candidate, threshold), "rows": len(train)}, file)


def _choose_candidate(context: DiagnosticContext, train: Codes) -> tuple[int, float | None]:
    """The candidate and the threshold, chosen as in an outer fold whose training part is all rows."""
    workspace, cell = context.workspace, context.cell
    if not cell.job.search:
        return 0, cell.job.model.fixed_threshold
    whole, trials = KeyedFold((cell.data_key, "all rows"), Fold(0, 0, train, train[:0])), list[Trial]()
    while requests := ask(workspace, cell, whole, trials):
        trials += [try_request(workspace, cell, whole, request, context.on_new_fit) for request in requests]
    return choose(cell, trials).winner()


def _make_labels(rows: Rows) -> np.ndarray:
    """The labels that the model gives: integers if the target's are, else text.

    As text, 10 would come before 2, and ties would fall otherwise than in the folds. Fractions stay text, since
    scikit-learn takes them for a regression's target.
    """
    is_numeric = rows.source.columns[rows.data.target].type == "number"
    are_integers = is_numeric and all(map(_INT64.fullmatch, rows.classes))
    return np.array(rows.classes, dtype=np.int64 if are_integers else object)


def _fit_on_codes(
    model: Pipeline | FixedThresholdClassifier, features: pa.Table, labels: np.ndarray, **weights: Any
) -> None:
    """Fit on the labels' codes, since a forest looks for the weight of the class "7" under the integer 7."""
    classes, codes = np.unique(labels, return_inverse=True)
    model.fit(features, codes, **weights)
    getattr(model, "estimator_", model)[-1].classes_ = classes


def _read_features(rows: Rows, columns: list[Column], train: Codes) -> pa.Table:
    table = rows.source.read([column.name for column in columns]).take(rows.positions[train])
    # Straight from a dictionary to NumPy, Arrow would fill the gaps with a value.
    return table.cast(
        pa.schema((field.name, getattr(field.type, "value_type", field.type)) for field in table.schema)
    )


def _list_gap_values(context: DiagnosticContext) -> MissingValues:
    """The spec's `missing_values`, with the training file's own spellings of them, such as "-7.00" for -7."""
    data = context.cell.job.data
    as_uploaded = data.model_copy(update={"missing_values": {}, "test": None})
    source = open_job_source(context.workspace.database, as_uploaded)
    gap_values = dict(data.missing_values)
    for name, listed in data.missing_values.items():
        if name in source.columns:
            spellings = map(to_label, find_gap_values(source.coded(name), listed))
            gap_values[name] = sorted({*listed, *spellings})
    return gap_values


def _make_reader(columns: list[Column], missing_values: MissingValues) -> Any:
    """From named columns to the matrix that a script's pipeline takes: numbers, then the codes of categories."""
    runs = groupby(columns, key=lambda column: (_choose_reader(column), missing_values.get(column.name, [])))
    blocks = ((read(gap_values), [column.name for column in run]) for (read, gap_values), run in runs)
    return make_column_transformer(*blocks, verbose_feature_names_out=False)


def _choose_reader(column: Column) -> Callable[[list[str]], Any]:
    if column.type != "category":
        return _number_reader
    values = {common.value.lower() for common in column.commonest or []}
    return (
        _yes_no_reader if column.distinct <= 2 and values <= {"true", "false", "yes", "no"} else _text_reader
    )


def _number_reader(gap_values: list[str]) -> Any:
    if not gap_values:
        return _cast("float64")
    return make_pipeline(*_mark_gaps(gap_values), _replace(_MISSING, np.nan), _cast("float64"))


def _yes_no_reader(gap_values: list[str]) -> Pipeline:
    """A reader that ignores letter case, as an upload does for yes and no. A boolean's text is "True", too."""
    return _text_reader(gap_values, FunctionTransformer(np.strings.lower, feature_names_out="one-to-one"))


def _text_reader(gap_values: list[str], *respelling: Any) -> Pipeline:
    """A reader that codes categories by their text, since new rows may have one such as "2" as a number."""
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return make_pipeline(*_mark_gaps(gap_values), _cast("str"), *respelling, codes)


def _mark_gaps(gap_values: list[str]) -> list[Any]:
    """The steps that mark a gap, which new rows may have as NaN, None, or one of `missing_values` as text or number."""
    numbers = sorted({number for number in map(as_number, gap_values) if number is not None})
    return [_cast("object"), *(_replace(gap, _MISSING) for gap in (np.nan, None, *gap_values, *numbers))]


def _replace(old: object, new: object) -> SimpleImputer:
    return SimpleImputer(missing_values=old, strategy="constant", fill_value=new, keep_empty_features=True)


def _cast(dtype: str) -> FunctionTransformer:
    return FunctionTransformer(np.asarray, kw_args={"dtype": dtype}, feature_names_out="one-to-one")
