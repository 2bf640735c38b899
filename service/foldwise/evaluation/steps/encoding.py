"""The encodings of categories that depend on the training part."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.preprocessing import TargetEncoder

from foldwise.evaluation.assembly import TrainingPart
from foldwise.evaluation.steps.inner_folds import split_inside


@dataclass
class TargetEncoding:
    """Gives each category the target's mean. A training row's comes from the other folds, and not from itself."""

    seed: int

    def adapt(self, part: TrainingPart, columns: Any) -> Any:
        # Whole numbers would be taken for classes.
        target_type = "auto" if part.has_classes else "continuous"
        return TargetEncoder(target_type=target_type, cv=split_inside(part, self.seed))


@dataclass
class NativeCategories:
    """Tells the learner which columns are categories: by their positions, or by a type for every column."""

    argument: str
    as_types: bool

    def adjust(self, part: TrainingPart) -> TrainingPart:
        types = ["c" if role == "c" else "q" for role in part.roles]
        positions = [position for position, role in enumerate(part.roles) if role == "c"]
        return replace(part, arguments={self.argument: types if self.as_types else positions})
