"""How many columns the features become once empty ones are dropped and categories are encoded."""

import numpy as np

from foldwise.arrays import Codes
from foldwise.catalog.roles import Role
from foldwise.catalog.steps.encode import MOST_CATEGORIES
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING
from foldwise.ingest.description import Column


def encoded_widths(rows: Rows, part: Codes | None = None) -> list[int]:
    """The number of encoded columns of each feature in a training part, numbers first.

    With no part, it is the most that each can have, which needs only the profile.
    """

    def number_width(column: Column) -> int:
        # Only a column with as many gaps as the part has rows can be empty in it.
        if part is None or column.missing < len(part):
            return 1
        return int((rows.column(column.name).codes[part] != MISSING).any())

    def category_width(column: Column) -> int:
        if part is None:
            return min(column.distinct + bool(column.missing), MOST_CATEGORIES)
        return min(len(np.unique(rows.column(column.name).codes[part])), MOST_CATEGORIES)

    roles, source = rows.data.roles, rows.source
    return [
        *map(number_width, columns_with(roles, source, Role.NUMBER, Role.ZERO_ONE)),
        *map(category_width, columns_with(roles, source, Role.CATEGORY)),
    ]
