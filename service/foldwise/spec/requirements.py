"""The spec's `require`."""

from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from foldwise.spec.base import MetricName, StrictModel


class Requirement(StrictModel):
    """It must hold on every dataset and under every split."""

    model: str
    metric: MetricName | None = Field(default=None, description="Default: the spec's `metric`.")
    on: Literal["value", "low", "high"] = Field(
        default="value", description="The score, or an end of its interval."
    )
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("A requirement needs a `min` or a `max`. Add one.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("Its `min` is above its `max`, so nothing could meet it. Swap them.")
        return self
