"""Sets of allowed values, each with its type and with the words that state it in a refusal."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError

# scikit-learn's native code takes 32-bit integers.
LARGEST_INTEGER = 2**31 - 1


@dataclass(frozen=True)
class Values:
    type: Any
    rule: str
    choices: list[Any] | None = None  # All of them, if they can be listed.

    def __or__(self, other: "Values") -> "Values":
        choices = self.choices + other.choices if self.choices and other.choices else None
        return Values(self.type | other.type, f"{self.rule}, or {other.rule}", choices)

    @property
    def annotation(self) -> Any:
        return Annotated[self.type, stated_as(self.rule)]


def stated_as(rule: str) -> WrapValidator:
    """A validator that gives one error, with the rule, where a union would give one for each member."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError("rule", "Input should be {rule}", {"rule": rule}) from None

    return WrapValidator(validate)


def integer(at_least: int, at_most: int = LARGEST_INTEGER) -> Values:
    upper = "" if at_most == LARGEST_INTEGER else f" to {at_most:,}"
    return Values(Annotated[int, Field(ge=at_least, le=at_most)], f"a whole number from {at_least}{upper}")


def number(**bounds: float) -> Values:
    """The finite numbers within the bounds, which are pydantic's `gt`, `ge`, `lt` and `le`."""
    words = {"gt": "above {}", "ge": "of at least {}", "lt": "below {}", "le": "at most {}"}
    rule = " and ".join(words[name].format(bound) for name, bound in bounds.items())
    constraints: dict[str, Any] = {**bounds, "allow_inf_nan": False}
    return Values(Annotated[float, Field(**constraints)], f"a number {rule}".strip())


def one_of(*names: str) -> Values:
    return Values(Literal[names], " or ".join(f'"{name}"' for name in names), list(names))


def list_of(values: Values, most: int) -> Values:
    items: Any = list[values.type]  # type: ignore[name-defined]
    return Values(
        Annotated[items, Field(min_length=1, max_length=most)], f"a list of 1 to {most}, each {values.rule}"
    )


NULL = Values(type(None), "null", [None])
BOOLEAN = Values(bool, "true or false", [True, False])
BY_LABEL = Values(
    Annotated[dict[str, Annotated[float, Field(gt=0, le=1e15)]], Field(min_length=1)],
    'weights above 0 by label, such as {"Yes": 5}',
)
POSITIVE = number(gt=0)
NOT_NEGATIVE = number(ge=0)
SHARE = number(gt=0, le=1)
PROPER_SHARE = number(gt=0, lt=1)


@dataclass(frozen=True)
class Parameter:
    values: Values
    default: Any
