"""The parts of a date, from NumPy's own functions, so that a final model loads without Foldwise."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer


def make_date_parts() -> Any:
    """A transformer from seconds since 1970 to the year, the month, the day of the week (Monday is 0) and the hour."""

    def read_part(unit: str, **table: Any) -> Any:
        return make_pipeline(*count_since_1970(unit), FunctionTransformer(np.interp, kw_args=table))

    def read_cycle(unit: str, values: list[int]) -> Any:
        return read_part(unit, xp=list(range(len(values))), fp=values, period=len(values))

    parts = make_union(
        read_part("Y", xp=[-1970, 8030], fp=[0, 10_000]),
        read_cycle("M", list(range(1, 13))),
        read_cycle("D", [3, 4, 5, 6, 0, 1, 2]),  # 1970 began on a Thursday.
        read_cycle("h", list(range(24))),
    )
    to_dates = FunctionTransformer(np.asarray, kw_args={"dtype": "datetime64[s]"})
    return make_pipeline(FunctionTransformer(np.floor), to_dates, parts)


def count_since_1970(unit: str) -> list[Any]:
    """The steps from dates to the number of whole units since 1970, with NaN for a gap."""
    casts = [
        FunctionTransformer(np.asarray, kw_args={"dtype": dtype}, feature_names_out="one-to-one")
        for dtype in (f"datetime64[{unit}]", "float64")
    ]
    not_a_time = float(np.iinfo(np.int64).min)
    return [
        *casts,
        SimpleImputer(
            missing_values=not_a_time, strategy="constant", fill_value=np.nan, keep_empty_features=True
        ),
    ]
