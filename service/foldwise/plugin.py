"""What a plug-in imports to describe a kind of model. These names stay as they are between releases."""

from foldwise.catalog.learner import Learner, NativeCategories
from foldwise.catalog.spaces import grid
from foldwise.catalog.values import BOOLEAN, NULL, Parameter, integer, number, one_of

__all__ = [
    "BOOLEAN",
    "NULL",
    "Learner",
    "NativeCategories",
    "Parameter",
    "grid",
    "integer",
    "number",
    "one_of",
]
