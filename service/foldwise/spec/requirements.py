"""The spec's `require`."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from foldwise.spec.base import MetricName, Name, StrictModel, or_shorthand


class Rival(StrictModel):
    """The model whose score is subtracted."""

    experiment: Name | None = Field(
        default=None,
        description="The id of a finished experiment with the same held-out rows. Default: this one.",
    )
    model: str | None = Field(default=None, description="Default: the name of the requirement's `model`.")


if TYPE_CHECKING:
    AnyRival = Rival
else:
    AnyRival = or_shorthand(Rival, "model")


class Requirement(StrictModel):
    """It must hold on every dataset and under every split."""

    model: str
    against: AnyRival | None = Field(
        default=None,
        exclude_if=lambda rival: rival is None,
        description="With it, the bounds hold for the difference: the score of `model` minus this one's.",
    )
    metric: MetricName | None = Field(default=None, description="Default: the spec's `metric`.")
    on: Literal["value", "low", "high"] = Field(
        default="value", description="The score or difference, or an end of its interval."
    )
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None

    @property
    def own_models(self) -> dict[str, str]:
        """The models of its own spec that it names, by the field that names each."""
        if self.against is None or self.against.experiment:
            return {"model": self.model}
        return {"model": self.model, "against": self.against.model or self.model}

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("A requirement needs a `min` or a `max`. Add one.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("Its `min` is above its `max`, so nothing could meet it. Swap them.")
        return self
