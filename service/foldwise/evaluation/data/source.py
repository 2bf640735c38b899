"""A stored dataset as planning and workers see it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.data.labels import as_number, make_label_matcher, to_label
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

    def holding(self, names: Collection[str]) -> "Source":
        """The same table, which keeps these columns once it has read them. That suits long texts, which cost much."""

        @cache
        def hold(name: str) -> pa.ChunkedArray:
            cells = self.read([name]).column(0)
            pa.default_memory_pool().release_unused()
            coded = Coded.of(cells)
            del cells
            pa.default_memory_pool().release_unused()
            indices = pa.array(coded.codes, mask=coded.codes == MISSING)
            return pa.chunked_array([pa.DictionaryArray.from_arrays(indices, coded.values)])

        def read(wanted: Sequence[str]) -> pa.Table:
            stored = [name for name in wanted if name not in names]
            by_name = dict(zip(stored, self.read(stored).columns, strict=True))
            return pa.table(
                [hold(name) if name in names else by_name[name] for name in wanted], names=list(wanted)
            )

        return replace(self, read=read) if names else self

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
            if column.null_count < len(column):
                return cls._of_dictionaries(column.chunks)
            column = column.cast(column.type.value_type)
        values = pc.unique(column).drop_null().sort()
        codes = pc.index_in(column, value_set=values).fill_null(MISSING)
        return cls(np.asarray(codes.to_numpy()), values)

    @classmethod
    def _of_dictionaries(cls, chunks: list[pa.DictionaryArray]) -> "Coded":
        """It sorts the dictionaries, and so never spells out a value for each row."""
        entries = pa.chunked_array([chunk.dictionary for chunk in chunks])
        ranks, by_chunk, start = pc.rank(entries, tiebreaker="dense").to_numpy().astype(np.int32), [], 0
        for chunk in chunks:
            # Ranks begin at 1, which leaves 0 for a gap.
            own = np.append(ranks[start : start + len(chunk.dictionary)], np.int32(0))
            by_chunk.append(own[chunk.indices.cast(pa.int32()).fill_null(-1).to_numpy()])
            start += len(chunk.dictionary)
        row_ranks = np.concatenate(by_chunk)
        is_used = np.zeros(len(entries) + 1, dtype=bool)
        is_used[row_ranks], is_used[0] = True, False
        kept = np.unique(ranks, return_index=True)[1][np.flatnonzero(is_used) - 1]
        is_as_given = len(chunks) == 1 and np.array_equal(kept, np.arange(len(entries)))
        values = entries.chunk(0) if is_as_given else entries.take(kept).chunk(0)
        return cls((np.cumsum(is_used, dtype=np.int32) - 1)[row_ranks], values)

    @cached_property
    def labels(self) -> list[str]:
        return [to_label(value) for value in self.values.to_pylist()]

    def numbers(self) -> Floats:
        """Each row's value, with NaN for a gap or for text that is no number."""
        is_text = pa.types.is_string(self.values.type) or pa.types.is_large_string(self.values.type)
        values = list(map(as_number, self.labels)) if is_text else self.values.to_numpy(zero_copy_only=False)
        return np.append(np.asarray(values, dtype=np.float64), np.nan)[self.codes]

    def match(self, codes_by_label: dict[str, int]) -> Codes:
        """For each row, the code of the label that its value means, or MISSING."""
        match_label = make_label_matcher(list(codes_by_label))
        codes = [codes_by_label.get(match_label(label) or "", MISSING) for label in self.labels]
        return np.array([*codes, MISSING])[self.codes]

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
