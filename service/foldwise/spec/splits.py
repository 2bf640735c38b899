"""The spec's `splits`: the ways to divide rows. foldwise.evaluation.splits carries them out."""

import operator
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, create_model

from foldwise.catalog.values import LARGEST_INTEGER, PROPER_SHARE, integer
from foldwise.spec.base import Label, Name, Seed, StrictModel, or_shorthand

AUTO_LEAVE_ONE_OUT_ROWS = 200

_Folds = Annotated[int, Field(ge=2, le=LARGEST_INTEGER)]
if TYPE_CHECKING:
    _TestSize = float
else:
    _TestSize = (integer(1) | PROPER_SHARE).annotation


class Rule(StrictModel):
    kind: str


class Shuffled(Rule):
    repeats: int = Field(default=1, ge=1, le=1000)
    seed: Seed | None = Field(default=None, description="Default: the spec's `seed`.")
    stratify: bool = True


class Holdout(Shuffled):
    """One random test part."""

    kind: Literal["holdout"] = "holdout"
    test_size: _TestSize = Field(
        default=0.3, description="A share or a count of rows; with a group, of groups."
    )


class KFold(Shuffled):
    """Every row is tested once, in one of `folds` random parts."""

    kind: Literal["kfold"] = "kfold"
    folds: _Folds = 10

    def stratifies(self, folds: int, largest_class: float) -> bool:
        """Whether the folds are stratified. They cannot be if every class has fewer rows than `folds`."""
        return self.stratify and largest_class >= folds


class LeaveOneOut(Rule):
    """Every row is tested alone; with a group, every group."""

    kind: Literal["leave_one_out"] = "leave_one_out"


class TimeSeries(Rule):
    """Trains on the past and tests on what follows, in the order of `order_by` or of the file."""

    kind: Literal["time_series"] = "time_series"
    folds: _Folds = 5
    gap: int = Field(default=0, ge=0, le=LARGEST_INTEGER, description="Rows left out before each test part.")


class Predefined(Rule):
    """A column says which rows are tested."""

    kind: Literal["predefined"] = "predefined"
    column: str
    test: list[Label] | None = Field(
        default=None,
        min_length=1,
        description="The values that mark test rows. Default: each value is a fold.",
    )


class TestSet(Rule):
    """Trains on the dataset, and tests on its `test` file."""

    kind: Literal["test_set"] = "test_set"


class Auto(Rule):
    """time_series with `order_by`; else leave_one_out up to 200 rows; else 10-fold."""

    kind: Literal["auto"] = "auto"


RULES: dict[str, type[Rule]] = {
    rule.model_fields["kind"].default: rule
    for rule in (Holdout, KFold, LeaveOneOut, TimeSeries, Predefined, TestSet, Auto)
}


def _union_by_kind(classes: dict[str, Any]) -> Any:
    union = reduce(operator.or_, classes.values())
    return or_shorthand(Annotated[union, Field(discriminator="kind")], "kind", Literal[tuple(classes)])


if TYPE_CHECKING:
    AnyRule = Rule
else:
    AnyRule = _union_by_kind(RULES)


class Split(Rule):
    """A rule with what a spec adds to it: a name and an inner split."""

    name: Name | None = Field(default=None, description="Its key in results. Default: its kind.")
    inner: AnyRule | None = Field(
        default=None,
        description="The split that tuning uses. Default: 5-fold, or time_series in time_series.",
    )

    @property
    def rule(self) -> Rule:
        return RULES[self.kind](**self.model_dump(exclude={"name", "inner"}))


SPLITS: dict[str, type[Split]] = {
    kind: create_model(f"{rule.__name__}Split", __base__=(rule, Split), __doc__=rule.__doc__)  # type: ignore[arg-type]
    for kind, rule in RULES.items()
}

if TYPE_CHECKING:
    AnySplit = Split
else:
    AnySplit = _union_by_kind(SPLITS)
