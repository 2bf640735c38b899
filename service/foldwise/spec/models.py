"""The spec's `models` and `preprocess`, typed from the catalog of learners."""

import operator
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, create_model, model_validator, with_config
from typing_extensions import TypedDict

from foldwise.catalog.learners import grid_parameters, learners_by_task, list_kinds, parameters_in_any_task
from foldwise.catalog.steps import PREPROCESS
from foldwise.catalog.values import LARGEST_INTEGER, NULL, Parameter, number, one_of, stated_as
from foldwise.spec.base import STRICT, Name, StrictModel, Text, or_shorthand

DEFAULT_THRESHOLD = 0.5

_Bound = Annotated[
    Annotated[int, Field(ge=-LARGEST_INTEGER, le=LARGEST_INTEGER)]
    | Annotated[float, Field(ge=-1e300, le=1e300)],
    stated_as("a number"),
]


class Range(StrictModel):
    """From `from` to `to`, both included: by `step` (1 between whole numbers), or in `count` values.

    With `draws`, a range of fractions or a `log` range may have neither, and is then continuous.
    """

    model_config = STRICT | {"serialize_by_alias": True}

    start: _Bound = Field(alias="from")
    to: _Bound
    step: _Bound | None = None
    count: int | None = Field(default=None, ge=2, le=LARGEST_INTEGER)
    log: bool = Field(default=False, description="Spaces the values by equal factors.")

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if self.to < self.start:
            raise ValueError("A range's `to` cannot be below its `from`. Swap them.")
        if self.step is not None and (self.step <= 0 or self.count is not None):
            raise ValueError("Give a range either a `step` above 0 or a `count`.")
        if self.log and (self.step is not None or self.start <= 0):
            raise ValueError("A `log` range needs a `from` above 0, and takes a `count` but no `step`.")
        return self

    @property
    def is_continuous(self) -> bool:
        has_fractions = bool(self.start % 1 or self.to % 1)
        return self.step is None and self.count is None and (self.log or has_fractions)


Grid = dict[str, list[Any] | Range]


if TYPE_CHECKING:
    Threshold = float | Literal["tune"] | None
else:
    Threshold = (number() | one_of("tune") | NULL).annotation


class NamedModel(StrictModel):
    kind: str
    name: Name | None = Field(default=None, description="Its key in results. Default: its kind.")
    threshold: Threshold = Field(
        default=None,
        description='Of two classes, the positive label\'s least score; "tune" chooses it on the inner folds.',
    )


class ExternalModel(NamedModel):
    """A column of predictions or scores from another system, scored on the same held-out rows."""

    kind: Literal["external"]
    score_column: str | None = Field(default=None, description="Scores of the positive label.")
    prediction_column: str | None = None

    @model_validator(mode="after")
    def _check_one_column(self) -> Self:
        if (self.score_column is None) == (self.prediction_column is None):
            raise ValueError(
                "An external model needs either a `score_column` or a `prediction_column`. Give one."
            )
        if self.prediction_column is not None and self.threshold is not None:
            raise ValueError("A `threshold` needs scores. Leave it out, or give a `score_column`.")
        return self


class PredictionsModel(NamedModel):
    """A model that was fitted elsewhere on this spec's folds, as an uploaded table of its predictions."""

    kind: Literal["predictions"]
    id: Name | None = Field(default=None, description="The upload's id.")
    error: Annotated[Text, Field(min_length=1, max_length=600)] | None = Field(
        default=None,
        description="In place of `id`: why the model could not be fitted. It then ends as failed.",
    )

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if (self.id is None) == (self.error is None):
            raise ValueError(
                "A table of predictions needs the `id` of its upload, or else an `error`. Give one."
            )
        if self.threshold == "tune":
            raise ValueError("A threshold is tuned on inner folds, which the table lacks. Give a number.")
        return self


class Model(NamedModel):
    params: dict[str, Any] = {}
    preprocess: dict[str, Any] = {}
    features: list[str] | None = Field(
        default=None, min_length=1, description="Those of the dataset's features that it uses. Default: all."
    )
    exclude: list[str] = Field(default=[], description="Features of the dataset that it does without.")
    calibrate: Literal["sigmoid", "isotonic"] | None = Field(
        default=None,
        description="Turns the scores into probabilities, fitted on folds inside each training part.",
    )
    tune: Grid | Literal["auto"] = {}
    search: Literal["grid", "halving"] | None = Field(
        default=None,
        description='"halving" keeps the best third of the candidates after each inner fold. '
        'Default: halving with "tune": "auto", and else grid.',
    )
    sweep: Grid = {}
    draws: int | None = Field(
        default=None, ge=1, le=LARGEST_INTEGER, description="Tries this many random candidates of `tune`."
    )

    @property
    def grid(self) -> Grid:
        """What `tune` names. "auto" names nothing until it is resolved."""
        return {} if self.tune == "auto" else self.tune


def find_sweep(model: str, sweeps: Iterable[str]) -> str | None:
    """The name of the sweep that a model came from, or None.

    The names alone tell it, since planning refuses a name that would mislead.
    """
    return next((name for name in sweeps if model.startswith(f"{name}(")), None)


def _optional_fields_type(name: str, fields: Mapping[str, Any]) -> Any:
    return with_config(STRICT)(TypedDict(name, dict(fields), total=False))  # type: ignore[operator]


def _settings_type(name: str, parameters: Mapping[str, Parameter]) -> Any:
    fields = {
        key: Annotated[parameter.values.annotation, Field(description=parameter.values.rule)]
        for key, parameter in parameters.items()
    }
    return _optional_fields_type(name, fields)


def _axis_type(parameter: Parameter) -> Any:
    values: Any = list[parameter.values.annotation]  # type: ignore[name-defined]
    return Annotated[
        Annotated[values, Field(min_length=1), Tag("[list]")] | Annotated[Range, Tag("[range]")],
        Discriminator(lambda given: "[range]" if isinstance(given, dict | Range) else "[list]"),
    ]


def _or_auto(grid: Any) -> Any:
    return Annotated[
        Annotated[grid, Tag("[grid]")] | Annotated[Literal["auto"], Tag("[auto]")],
        Discriminator(lambda given: "[auto]" if isinstance(given, str) else "[grid]"),
    ]


def _model_class(kind: str) -> type[Model]:
    title = kind.title().replace("_", "")
    axes = {name: _axis_type(parameter) for name, parameter in grid_parameters(kind).items()}
    grid = _optional_fields_type(f"{title}Grid", axes)
    classes = (learner.estimator.rpartition(".")[2] for learner in learners_by_task(kind).values())
    return create_model(
        f"{title}Model",
        __base__=Model,
        __doc__=f"{' or '.join(classes)}.",
        kind=(Literal[kind], ...),  # type: ignore[arg-type]
        params=(_settings_type(f"{title}Params", parameters_in_any_task(kind)), {}),
        preprocess=(Preprocess, Field({}, description="Overrides the spec's `preprocess` for this model.")),
        tune=(
            _or_auto(grid),
            Field(
                default_factory=dict,
                description='One candidate is chosen inside each training part. "auto" is a usual space.',
            ),
        ),
        sweep=(grid, Field({}, description="Each combination is a model of its own.")),
    )


if TYPE_CHECKING:
    Preprocess = dict[str, Any]
    AnyModel = Model | ExternalModel | PredictionsModel
else:
    Preprocess = _settings_type("Preprocess", PREPROCESS)
    _classes = reduce(operator.or_, map(_model_class, list_kinds())) | ExternalModel | PredictionsModel
    AnyModel = or_shorthand(
        Annotated[_classes, Field(discriminator="kind")],
        "kind",
        Literal[(*list_kinds(), "external", "predictions")],
    )
