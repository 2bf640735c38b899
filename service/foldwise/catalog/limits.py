"""What planning knows of the training parts, for learners and steps to check their settings against."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

Settings = Mapping[str, Any]  # A model's parameters; those of preprocessing start with PREPROCESS_PREFIX.
PREPROCESS_PREFIX = "preprocess."
KIND = "kind"  # Stands for the setting in an obstacle that no setting can remove.


class TrainingLimits(Protocol):
    @property
    def called(self) -> str:
        """What a refusal calls the smallest training part."""

    @property
    def fewest_rows(self) -> int: ...

    def count_fewest_columns(self, settings: Settings) -> int:
        """The least number of encoded columns in any training part."""

    def count_all_columns(self, settings: Settings) -> int:
        """The number of encoded columns in the whole table."""

    @property
    def roles(self) -> str: ...

    @property
    def column_with_gaps(self) -> str | None:
        """The name of the first numeric feature that has a gap."""

    @property
    def classes(self) -> int: ...

    @property
    def is_weighted(self) -> bool: ...

    @property
    def least_target(self) -> float:
        """The least value of a regression's target."""

    @property
    def minimums(self) -> Mapping[str, float]:
        """The least value of each feature that may be scaled."""


Obstacle = tuple[str, str]  # A setting that cannot be fitted, and the message that refuses it.
ObstacleCheck = Callable[[Settings, TrainingLimits], Iterator[Obstacle]]


def no_obstacles(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    return iter(())


def too_many(setting: str, value: int, place: str, most: int, noun: str) -> str:
    return f"{setting} is {value}, but {place} has {most} {noun}. Use at most {most}."
