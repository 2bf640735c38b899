"""A stored dataset as planning and workers see it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.data.labels import as_number, to_label
from foldwise.ingest.description import Column, Description

MISSING = -1
_CELLS_READ_AT_ONCE = 2**23


@dataclass(frozen=True)
class Source:
    name: str
    description: Description
    read: Callable[[Sequence[str]], pa.Table]
    first_test_row: int | None = None  # Where an appended test file begins.

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.description.columns}

    def read_each(self, columns: Sequence[Column]) -> Iterator[pa.ChunkedArray]:
        """Each column's values. A few columns are read at a time, so that a wide table is never held whole."""
        at_once = max(1, _CELLS_READ_AT_ONCE // self.description.rows)
        for start in range(0, len(columns), at_once):
            yield from self.read([column.name for column in columns[start : start + at_once]]).columns

    def with_columns(self, columns: Sequence[tuple[Column, pa.ChunkedArray]]) -> "Source":
        """The table with these columns in place of their namesakes, or added at the end."""
        if not columns:
            return self
        cells = {column.name: values for column, values in columns}
        profiles = self.columns | {column.name: column for column, _ in columns}

        def read(names: Sequence[str]) -> pa.Table:
            stored = [name for name in names if name not in cells]
            by_name = cells | dict(zip(stored, self.read(stored).columns, strict=True))
            return pa.table([by_name[name] for name in names], names=list(names))

        description = self.description.model_copy(update={"columns": list(profiles.values())})
        return replace(self, description=description, read=read)

    def coded(self, name: str) -> "Coded":
        return Coded.of(self.read([name]).column(0))


@dataclass(frozen=True)
class Coded:
    """A column as positions in its distinct values, which are ordered as numpy.unique orders them."""

    codes: Codes
    values: pa.Array

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Coded":
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        values = pc.unique(column).drop_null().sort()
        codes = pc.index_in(column, value_set=values).fill_null(MISSING)
        return cls(np.asarray(codes.to_numpy()), values)

    @cached_property
    def labels(self) -> list[str]:
        return [to_label(value) for value in self.values.to_pylist()]

    def numbers(self) -> Floats:
        """Each row's value, with NaN for a gap or for text that is no number."""
        is_text = pa.types.is_string(self.values.type) or pa.types.is_large_string(self.values.type)
        values = list(map(as_number, self.labels)) if is_text else self.values.to_numpy(zero_copy_only=False)
        return np.append(np.asarray(values, dtype=np.float64), np.nan)[self.codes]

    def spread(self, values: pa.Array) -> pa.ChunkedArray:
        """A value for each row, from one for each distinct value."""
        return pa.chunked_array([values.take(pa.array(self.codes, mask=self.codes == MISSING))])

    def recoding(self, becomes: list[Any]) -> dict[Any, Any]:
        """A mapping from each distinct value to what its rows become, given what each row becomes.

        With it, a script need not repeat how labels are matched.
        """
        values, by_code = self.values.to_pylist(), dict(zip(self.codes.tolist(), becomes, strict=True))
        return {values[code]: by_code[code] for code in sorted(by_code) if code != MISSING}

    def merged(self, labels: list[str]) -> "Coded":
        """The column with each of its values replaced by the label in the same place."""
        distinct = Coded.of(pa.chunked_array([labels], pa.string()))
        return Coded(np.append(distinct.codes, MISSING)[self.codes], distinct.values)
