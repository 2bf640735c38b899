"""Finds the columns of a table by their roles."""

from foldwise.catalog.roles import Role
from foldwise.evaluation.data.source import Source
from foldwise.ingest.description import Column


def columns_with(roles: str, source: Source, *wanted: Role) -> list[Column]:
    """The columns that have one of these roles. Dates count as numbers."""
    wanted += (Role.DATE,) * (Role.NUMBER in wanted)
    return [column for column, role in zip(source.description.columns, roles, strict=True) if role in wanted]


def matrix_columns(roles: str, source: Source) -> list[Column]:
    """The features, in the order that a pipeline takes them: numbers, then categories, then texts."""
    numeric = columns_with(roles, source, Role.NUMBER, Role.ZERO_ONE)
    return numeric + columns_with(roles, source, Role.CATEGORY) + columns_with(roles, source, Role.TEXT)


def matrix_roles(roles: str) -> str:
    """The role of each of `matrix_columns`."""
    numeric = roles.replace(Role.UNUSED, "").replace(Role.CATEGORY, "").replace(Role.TEXT, "")
    return numeric + Role.CATEGORY * roles.count(Role.CATEGORY) + Role.TEXT * roles.count(Role.TEXT)
