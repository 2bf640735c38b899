"""The role of a column in a pipeline. A table's roles are a string, with one letter for each column."""

from enum import StrEnum


class Role(StrEnum):
    NUMBER = "n"
    ZERO_ONE = "b"
    CATEGORY = "c"
    TARGET = "y"  # Only as what a step takes.
    UNUSED = "-"
