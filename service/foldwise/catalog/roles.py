"""The role of a column in a pipeline. A table's roles are a string, with one letter for each column."""

from enum import StrEnum


class Role(StrEnum):
    NUMBER = "n"
    DATE = "d"  # A number too: its seconds since 1970.
    ZERO_ONE = "b"
    CATEGORY = "c"
    TEXT = "t"
    TARGET = "y"  # Only as what a step takes.
    UNUSED = "-"


FEATURES = (Role.NUMBER, Role.DATE, Role.ZERO_ONE, Role.CATEGORY, Role.TEXT)
