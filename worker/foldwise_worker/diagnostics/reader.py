"""The first step of a final model: from a table's named columns to the matrix that a pipeline takes."""

import re
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OrdinalEncoder

from foldwise.catalog.roles import Role
from foldwise.evaluation.data.labels import as_number
from foldwise.evaluation.data.source import Coded
from foldwise.evaluation.steps.dates import count_since_1970
from foldwise.ingest.description import Column
from foldwise_worker.diagnostics.spellings import Reading, list_spellings

# Stands for a missing category, and sorts last.
_MISSING = "\U0010ffff"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+)?")
MissingValues = dict[str, list[str]]


def make_reader(columns: list[Column], roles: str, missing_values: MissingValues, training: pa.Table) -> Any:
    """A transformer that gives numbers, then the codes of categories, then texts."""
    blocks, readings = [], []
    spellings: dict[str, list[str]] = {}
    for column, role in zip(columns, roles, strict=True):
        how: Reading | Callable[[list[str]], Any]
        if role == Role.TEXT:
            how = _text_reader
        elif column.type == "category":
            labels = sorted(Coded.of(training[column.name]).labels)
            spellings[column.name], how = list_spellings([*labels, _MISSING])
        else:
            how = _date_reader if column.type == "date" else _number_reader
        readings.append((how, missing_values.get(column.name, []), role))
    for (how, gap_values, role), run in groupby(zip(readings, columns, strict=True), key=itemgetter(0)):
        names = [column.name for _, column in run]
        if isinstance(how, Reading):
            blocks.append((_category_reader(gap_values, how, [spellings[name] for name in names]), names))
            continue
        # A date's reader takes one column.
        for block in [[name] for name in names] if how is _date_reader else [names]:
            reader = how(gap_values)
            if role == Role.CATEGORY:
                # As in a fold, a gap is the last category.
                reader = make_pipeline(reader, _replace(np.nan, np.finfo(np.float64).max))
            blocks.append((reader, block))
    return make_column_transformer(*blocks, verbose_feature_names_out=False)


def _number_reader(gap_values: list[str]) -> Any:
    if not gap_values:
        return _cast("float64")
    return make_pipeline(*_mark_gaps(gap_values), _replace(_MISSING, np.nan), _cast("float64"))


def _date_reader(gap_values: list[str]) -> Pipeline:
    """A reader that gives seconds since 1970, from dates or from their text in ISO form."""
    gap_counts = [
        float(np.datetime64(gap, "us").astype(np.int64)) for gap in gap_values if _ISO_DATE.fullmatch(gap)
    ]
    to_seconds = FrozenEstimator(MaxAbsScaler().fit([[1e6]]))
    # NumPy reads the text "NaT" as no date, but not the NaN that stands among texts.
    as_text = [_cast("object"), _replace(np.nan, "NaT")]
    return make_pipeline(
        *as_text, *count_since_1970("us"), *(_replace(gap, np.nan) for gap in gap_counts), to_seconds
    )


def _text_reader(gap_values: list[str]) -> Pipeline:
    # T is NumPy's text of any length.
    return make_pipeline(*_mark_gaps(gap_values), _replace(_MISSING, ""), _cast("T"), _cast("object"))


def _category_reader(gap_values: list[str], reading: Reading, spellings: list[list[str]]) -> Pipeline:
    """A reader that codes categories by their text, since new rows may have one such as "2" as a number."""
    steps, gaps = [*_mark_gaps(gap_values), _cast("str")], np.array(reading.blanks, dtype=str)
    for tidy in reading.tidying:
        steps.append(FunctionTransformer(tidy, feature_names_out="one-to-one"))
        gaps = tidy(gaps)
    steps += [_cast("object"), *(_replace(gap, _MISSING) for gap in gaps.tolist())]
    steps.append(OrdinalEncoder(categories=spellings, handle_unknown="use_encoded_value", unknown_value=-1))
    if reading.codes:
        table = {"xp": np.arange(-1, len(reading.codes)), "fp": np.array([-1, *reading.codes])}
        steps.append(FunctionTransformer(np.interp, kw_args=table, feature_names_out="one-to-one"))
    return make_pipeline(*steps)


def _mark_gaps(gap_values: list[str]) -> list[Any]:
    """The steps that mark a gap, which new rows may have as NaN, None, or one of `missing_values` as text or number."""
    numbers = sorted({number for number in map(as_number, gap_values) if number is not None})
    return [_cast("object"), *(_replace(gap, _MISSING) for gap in (np.nan, None, *gap_values, *numbers))]


def _replace(old: object, new: object) -> SimpleImputer:
    return SimpleImputer(missing_values=old, strategy="constant", fill_value=new, keep_empty_features=True)


def _cast(dtype: str) -> FunctionTransformer:
    return FunctionTransformer(np.asarray, kw_args={"dtype": dtype}, feature_names_out="one-to-one")
