"""The rows that an experiment uses, with their classes, groups and time order."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

from foldwise.arrays import Codes, Floats, Targets
from foldwise.catalog.roles import FEATURES, Role
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.fingerprints import number_copies, number_repeated_texts
from foldwise.evaluation.data.source import MISSING, Coded, Source
from foldwise.evaluation.data.weights import read_weights
from foldwise.evaluation.job import Data
from foldwise.evaluation.tasks import TASKS
from foldwise.ingest.description import Column
from foldwise.refusal import Refusal, quote
from foldwise.spec.experiment import Group, Sample


@dataclass(frozen=True)
class Rows:
    """The rows in use. Folds index its arrays, and `positions` says where each row is in the table."""

    source: Source
    data: Data
    positions: Codes
    y: Targets
    classes: list[str]
    without_target: int
    incomplete: int
    weights: Floats | None = None  # Each is above 0.
    weightless: int = 0  # The rows that are left out, because their weight is 0.
    _coded: dict[str, Coded] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def columns_with(self, *roles: Role) -> list[Column]:
        return columns_with(self.data.roles, self.source, *roles)

    @cached_property
    def is_of_test_file(self) -> np.ndarray:
        return self.positions >= (self.source.first_test_row or self.source.description.rows)

    @cached_property
    def numbers(self) -> Codes:
        """Each row's position in its own file, which is how results name a row."""
        return self.positions - self.is_of_test_file * (self.source.first_test_row or 0)

    @cached_property
    def strata(self) -> Codes:
        return TASKS[self.data.task].strata(self.y)

    @cached_property
    def class_counts(self) -> Codes:
        return np.bincount(self.strata, minlength=len(self.classes))[: len(self.classes)]

    def with_roles(self, roles: str | None) -> "Rows":
        """The same rows, as a model with its own features sees them."""
        if roles is None or roles == self.data.roles:
            return self
        own = replace(self, data=self.data.model_copy(update={"roles": roles}))
        # Copies are rows that are equal in the dataset's features.
        vars(own)["groups"] = self.groups
        return own

    def weights_at(self, part: Codes) -> Floats | None:
        return None if self.weights is None else self.weights[part]

    @cached_property
    def groups(self) -> Coded | None:
        group = self.data.group
        if group is None:
            return None
        if group.column is not None:
            return _find_groups(self.complete(group.column, "/group"), group)
        if group.text is None:
            codes, first = number_copies(self.source, self.data.roles, self.positions)
        else:
            codes, first = number_repeated_texts(self.column(group.text))
        return Coded(codes, pa.array(np.char.add("copies of row ", self.numbers[first].astype(str))))

    @cached_property
    def time(self) -> Codes:
        """Each row's rank by `order_by`, then by position in the file."""
        if self.data.order_by is None:
            return self.positions
        order = np.lexsort((self.positions, self.complete(self.data.order_by, "/order_by").codes))
        return np.argsort(order)

    @cached_property
    def moments(self) -> Codes:
        """Each row's rank in time, equal for rows that share a time."""
        return self.column(str(self.data.order_by)).codes if self.data.has_tied_times else self.time

    @cached_property
    def ids(self) -> pa.Array | None:
        """Each row's id. They are not coded like other columns, since sorting millions of distinct values is slow."""
        if self.data.id_column is None:
            return None
        return self.source.read([self.data.id_column]).column(0).take(self.positions).combine_chunks()

    def index_by_number(self, codes: Codes) -> Codes:
        """Arrange a code of each row so that a record's `row` finds it."""
        by_number = np.zeros(self.numbers.max() + 1, dtype=np.intp)
        # A test file's rows come last, and so replace the training rows that have the same numbers.
        by_number[self.numbers] = codes
        return by_number

    def column(self, name: str) -> Coded:
        if name not in self._coded:
            whole = self.source.coded(name)
            self._coded[name] = Coded(whole.codes[self.positions], whole.values)
        return self._coded[name]

    def complete(self, name: str, pointer: str) -> Coded:
        """A column that places rows in folds. It is refused if it has a gap."""
        column = self.column(name)
        gaps = self.numbers[column.codes == MISSING]
        if len(gaps):
            raise Refusal.at(
                pointer,
                f"{quote(name)} is missing in {len(gaps):,} rows, first in row {gaps.min()} (from 0), "
                "so they cannot be placed in a fold. Fill them in, or remove those rows.",
            )
        return column


def select_rows(source: Source, data: Data) -> Rows:
    """The rows that `data` keeps, with their target. Refusals point into the dataset's part of the spec."""
    source = source.holding({column.name for column in columns_with(data.roles, source, Role.TEXT)})
    task, column = TASKS[data.task], source.coded(data.target)
    target = task.encode_target(column, data.labels, source.columns[data.target].type == "number")
    complete = target.is_known & _complete_rows(source, data) if data.drop_rows else target.is_known
    weights = None if data.weight is None else read_weights(source, data.weight, complete)
    kept = complete if weights is None else complete & (weights > 0)
    first_test_row = source.first_test_row or len(kept)
    training = np.flatnonzero(kept[:first_test_row])
    if data.sample:
        draw = _draw_stratified_sample if task.is_stratified else _draw_sample
        training = training[draw(task.strata(target.y[training]), data.sample)]
    tested = training[:0]
    if data.test and data.test.is_tested:
        tested = first_test_row + np.flatnonzero(kept[first_test_row:])
        if not len(tested):
            raise Refusal.at(
                "/test/id", "No row of the test file is left: each lacks its target, a feature or weight."
            )
    y, classes = task.select_target(target, training, tested)
    positions = np.concatenate((training, tested))
    return Rows(
        source,
        data,
        positions,
        y,
        classes,
        without_target=int((~target.is_known).sum()),
        incomplete=int((target.is_known & ~complete).sum()),
        weights=None if weights is None else weights[positions],
        weightless=int((complete & ~kept).sum()),
    )


def _complete_rows(source: Source, data: Data) -> np.ndarray:
    features = columns_with(data.roles, source, *FEATURES)
    complete = np.ones(source.description.rows, dtype=bool)
    for column in source.read([column.name for column in features if column.missing]).columns:
        complete &= column.is_valid().to_numpy()
    return complete


def _draw_sample(strata: Codes, sample: Sample) -> Codes:
    if sample.rows > len(strata):
        raise Refusal.at(
            "/sample/rows",
            f"A sample of {sample.rows:,} cannot be drawn from {len(strata):,} rows. Use fewer, or leave `sample` out.",
        )
    if sample.rows == len(strata):
        return np.arange(len(strata))
    return next(ShuffleSplit(n_splits=1, train_size=sample.rows, random_state=sample.seed).split(strata))[0]


def _draw_stratified_sample(strata: Codes, sample: Sample) -> Codes:
    shared, single = separate_single_rows(strata)
    classes = int((np.bincount(strata) > 1).sum())
    if sample.rows == len(strata):
        return np.arange(len(strata))
    if not classes <= sample.rows <= len(shared) - classes:
        raise Refusal.at(
            "/sample/rows",
            f"A stratified sample of {sample.rows:,} cannot be drawn from {len(strata):,} rows in {classes} classes. "
            f"Use {classes} to {len(shared) - classes:,} rows, or leave `sample` out.",
        )
    splitter = StratifiedShuffleSplit(n_splits=1, train_size=sample.rows, random_state=sample.seed)
    drawn, _ = next(splitter.split(shared, strata[shared]))
    return np.concatenate((shared[drawn], single))


def separate_single_rows(strata: Codes) -> tuple[Codes, Codes]:
    """The rows that share their stratum, and those alone in theirs, which no stratified split can divide."""
    alone = np.bincount(strata)[strata] == 1
    return np.flatnonzero(~alone), np.flatnonzero(alone)


def _find_groups(column: Coded, group: Group) -> Coded:
    if group.before_last is None:
        return column
    return column.merged([label.rsplit(group.before_last, 1)[0] for label in column.labels])
