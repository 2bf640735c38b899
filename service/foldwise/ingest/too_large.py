"""The refusal of a table past a limit on its size. The API imports it, so it needs none of the readers."""

from foldwise.refusal import Refusal


class TooLarge(Refusal):
    """The table has too many bytes, rows or columns. Higher limits might let it pass."""
