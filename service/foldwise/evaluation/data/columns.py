"""Finds the columns of a table by their roles."""

from foldwise.catalog.roles import Role
from foldwise.evaluation.data.source import Source
from foldwise.ingest.description import Column


def columns_with(roles: str, source: Source, *wanted: Role) -> list[Column]:
    return [column for column, role in zip(source.description.columns, roles, strict=True) if role in wanted]


def matrix_columns(roles: str, source: Source) -> list[Column]:
    """The features, in the order that a pipeline takes them: numbers, then categories."""
    numeric = columns_with(roles, source, Role.NUMBER, Role.ZERO_ONE)
    return numeric + columns_with(roles, source, Role.CATEGORY)


def matrix_roles(roles: str) -> str:
    """The role of each of `matrix_columns`."""
    numeric = roles.replace(Role.UNUSED, "").replace(Role.CATEGORY, "")
    return numeric + Role.CATEGORY * roles.count(Role.CATEGORY)
