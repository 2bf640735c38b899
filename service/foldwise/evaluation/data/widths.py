"""How many columns the features become once empty ones are dropped and the others are encoded."""

import numpy as np

from foldwise.arrays import Codes
from foldwise.catalog.limits import Settings
from foldwise.catalog.roles import Role
from foldwise.catalog.steps.dates import PARTS
from foldwise.catalog.steps.encode import MOST_CATEGORIES
from foldwise.catalog.steps.text import COMPONENTS
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING
from foldwise.ingest.description import Column


def encoded_widths(rows: Rows, part: Codes | None = None, settings: Settings | None = None) -> list[int]:
    """The number of encoded columns of each feature in a training part, in the order of `matrix_columns`.

    With no part, it is the most that each can have, which needs only the profile. A text counts as reduced.
    """
    encode, dates = (settings and settings.get(f"preprocess.{name}") for name in ("encode", "dates"))
    split_dates = {column.name for column in rows.columns_with(Role.DATE) if dates == "parts"}

    def number_width(column: Column) -> int:
        # Only a column with as many gaps as the part has rows can be empty in it.
        if (
            part is not None
            and column.missing >= len(part)
            and (rows.column(column.name).codes[part] == MISSING).all()
        ):
            return 0
        return PARTS if column.name in split_dates else 1

    def category_width(column: Column) -> int:
        if encode and encode != "onehot":
            return len(rows.classes) if encode == "target" and len(rows.classes) > 2 else 1
        if part is None:
            return min(column.distinct + bool(column.missing), MOST_CATEGORIES)
        return min(len(np.unique(rows.column(column.name).codes[part])), MOST_CATEGORIES)

    return [
        *map(number_width, rows.columns_with(Role.NUMBER, Role.ZERO_ONE)),
        *map(category_width, rows.columns_with(Role.CATEGORY)),
        *[COMPONENTS] * rows.data.roles.count(Role.TEXT),
    ]
