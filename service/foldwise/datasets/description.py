"""What is known of a table without opening it, and the options for reading one."""

from typing import Literal

from pydantic import BaseModel, Field


class ReadOptions(BaseModel):
    """Each overrides what would be detected."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None


class ValueCount(BaseModel):
    value: str
    count: int


class Column(BaseModel):
    name: str
    type: Literal["number", "category", "date"]
    missing: int
    distinct: int = Field(description="Distinct values, not counting missing ones.")
    min: int | float | str | None = Field(default=None, description="Of numbers and dates.")
    max: int | float | str | None = Field(default=None, description="Of numbers and dates.")
    commonest: list[ValueCount] | None = Field(default=None, description="Of categories.")
    identifier: str | None = Field(
        default=None,
        description="Why the column is taken for an identifier and is no feature by default.",
        examples=["its text differs in 100% of rows"],
    )


class Description(BaseModel):
    sha256: str = Field(description="Of the parsed table, so the same in whichever way it was saved.")
    rows: int
    columns: list[Column]
    target: str | None = Field(description="The target that the file's format declares.")
    notes: list[str] = Field(description="What was decided and what was dropped in reading the file.")
