"""A model tuned and fitted on all rows, as a skops file that takes the dataset's columns by name.

It is made of scikit-learn's and NumPy's own parts alone, so it loads without Foldwise.
"""

import re
import zipfile
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder

from foldwise.arrays import Codes
from foldwise.evaluation.data.columns import matrix_columns, matrix_roles
from foldwise.evaluation.data.labels import to_label
from foldwise.evaluation.data.missing_values import find_gap_values
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.widths import encoded_widths
from foldwise.evaluation.search import Trial
from foldwise.evaluation.splits.folds import Fold
from foldwise.ingest.description import Column
from foldwise.refusal import Refusal
from foldwise.store.sources import open_job_source
from foldwise_worker.diagnostics.context import DiagnosticContext, Piece
from foldwise_worker.diagnostics.reader import MissingValues, make_reader
from foldwise_worker.steps.search import ask, try_request
from foldwise_worker.steps.selection import choose
from foldwise_worker.workspace import KeyedFold

# It passes through the database and the API's memory in one piece.
_LARGEST_FILE_BYTES = 2**28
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
    context.workspace.reserve(cell, pipeline)
    context.on_new_fit()
    features = _read_features(rows, columns, train)
    reader = make_reader(columns, roles, _list_gap_values(context), features)
    x = reader.fit_transform(features)
    del features
    part, labels = replace(context.workspace.describe_part(cell, train), x=x, roles=roles), _make_labels(rows)
    fitted = pipeline.fit(part, labels if rows.classes else None)
    _forget_inner_folds(fitted)
    model = Pipeline([("read", reader), *fitted.steps])
    if threshold is not None and cell.job.task.positive is not None:
        model = FixedThresholdClassifier(
            model, threshold=threshold, pos_label=labels.item(cell.job.task.positive)
        )
        model.estimator_ = model.estimator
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
    # A categorical of integers is stored as text.
    name = rows.data.target
    is_numeric = rows.source.columns[name].type == "number" or all(
        map(_INT64.fullmatch, rows.column(name).labels)
    )
    are_integers = is_numeric and all(map(_INT64.fullmatch, rows.classes))
    return np.array(rows.classes, dtype=np.int64 if are_integers else object)


def _forget_inner_folds(model: Pipeline) -> None:
    """Drop the positions of training rows from each TargetEncoder, which has no more use for them."""
    first = model[0].estimator[0] if isinstance(model[0], CalibratedClassifierCV) else model[0]
    for _, block, _ in (*getattr(first, "transformers", ()), *getattr(first, "transformers_", ())):
        for _, step in getattr(block, "steps", ()):
            if isinstance(step, TargetEncoder):
                step.set_params(cv=TargetEncoder().cv)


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
