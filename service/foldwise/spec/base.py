"""What all objects of a spec have in common."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from foldwise.catalog.metrics import METRICS
from foldwise.catalog.values import stated_as

# Strict, because "false" or 2.5 folds are mistakes that should not pass as something else.
STRICT = ConfigDict(extra="forbid", strict=True, frozen=True)


class StrictModel(BaseModel):
    model_config = STRICT


# PostgreSQL cannot hold NUL in text.
NO_NUL = r"^[^\x00]*$"
Text = Annotated[str, Field(pattern=NO_NUL)]
Name = Annotated[
    str,
    Field(min_length=1, max_length=200, pattern=NO_NUL),
    stated_as("text of 1 to 200 characters, none of them NUL"),
]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Label = Annotated[
    Annotated[str, Field(pattern=NO_NUL)] | bool | int | Annotated[float, Field(allow_inf_nan=False)],
    stated_as("text without NUL, a number, true or false"),
]

if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Literal[tuple(METRICS)]


def or_shorthand(model: Any, field: str, text: Any = str) -> Any:
    """The type `model`, for which a string is short for an object with only `field`."""

    def expand(value: Any) -> Any:
        return {field: value} if isinstance(value, str) else value

    return Annotated[model, BeforeValidator(expand, json_schema_input_type=text | model)]
