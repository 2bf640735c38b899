"""The first step of a final model: from a table's named columns to the matrix that a pipeline takes."""

import re
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OrdinalEncoder

from foldwise.catalog.roles import Role
from foldwise.evaluation.data.labels import as_number
from foldwise.evaluation.steps.dates import count_since_1970
from foldwise.ingest.description import Column

# Stands for a missing category, and sorts last.
_MISSING = "\U0010ffff"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+)?")
MissingValues = dict[str, list[str]]


def make_reader(columns: list[Column], roles: str, missing_values: MissingValues) -> Any:
    """A transformer that gives numbers, then the codes of categories, then texts."""
    blocks = []
    readings = (
        (_choose_reader(column, role), missing_values.get(column.name, []), role)
        for column, role in zip(columns, roles, strict=True)
    )
    for (read, gap_values, role), run in groupby(zip(readings, columns, strict=True), key=itemgetter(0)):
        names = [column.name for _, column in run]
        # A date's reader takes one column.
        for block in [[name] for name in names] if read is _date_reader else [names]:
            reader = read(gap_values)
            if role == Role.CATEGORY and read in (_number_reader, _date_reader):
                # As in a fold, a gap is the last category.
                reader = make_pipeline(reader, _replace(np.nan, np.finfo(np.float64).max))
            blocks.append((reader, block))
    return make_column_transformer(*blocks, verbose_feature_names_out=False)


def _choose_reader(column: Column, role: str) -> Callable[[list[str]], Any]:
    if role == Role.TEXT:
        return _text_reader
    if column.type != "category":
        return _date_reader if column.type == "date" else _number_reader
    values = {common.value.lower() for common in column.commonest or []}
    return (
        _yes_no_reader
        if column.distinct <= 2 and values <= {"true", "false", "yes", "no"}
        else _category_reader
    )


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


def _yes_no_reader(gap_values: list[str]) -> Pipeline:
    """A reader that ignores letter case, as an upload does for yes and no. A boolean's text is "True", too."""
    return _category_reader(gap_values, FunctionTransformer(np.strings.lower, feature_names_out="one-to-one"))


def _category_reader(gap_values: list[str], *respelling: Any) -> Pipeline:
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
