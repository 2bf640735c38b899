"""What planning knows of the training parts, for learners and steps to check their settings against."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

Settings = Mapping[str, Any]  # A model's parameters; those of preprocessing start with PREPROCESS_PREFIX.
PREPROCESS_PREFIX = "preprocess."


class TrainingLimits(Protocol):
    @property
    def called(self) -> str:
        """The smallest training part, in the words of a refusal."""

    @property
    def fewest_rows(self) -> int: ...

    @property
    def fewest_columns(self) -> int:
        """The encoded columns of the training part that has the fewest."""

    @property
    def all_columns(self) -> int:
        """The encoded columns of the whole table."""

    @property
    def classes(self) -> int: ...

    @property
    def minimums(self) -> Mapping[str, float]:
        """The least value of each feature that may be scaled."""


Obstacle = tuple[str, str]  # A setting that cannot be fitted, and the refusal's words.
ObstacleCheck = Callable[[Settings, TrainingLimits], Iterator[Obstacle]]


def no_obstacles(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    return iter(())


def too_many(setting: str, value: int, place: str, most: int, things: str) -> str:
    return f"{setting} is {value}, but {place} has {most} {things}. Use at most {most}."
