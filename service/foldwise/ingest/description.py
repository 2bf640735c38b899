"""What is known of a table without opening it, and the options for reading one."""

from typing import Literal

from pydantic import BaseModel, Field, NonNegativeInt, field_validator

_DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}


class ReadOptions(BaseModel):
    """Each overrides what would be detected."""

    delimiter: str | None = Field(
        default=None,
        description="One character, or comma, semicolon, tab, bar or space. A space stands for runs of them.",
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    encoding: str | None = Field(default=None, description="Of a text file, such as utf-8, cp1252 or gbk.")
    header: bool | None = Field(default=None, description="Whether the table's first row names the columns.")
    skip_rows: NonNegativeInt | None = Field(
        default=None, description="Lines of a delimited file, or rows of a sheet, that stand above the table."
    )
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is the first of February.")
    sheet: str | None = Field(default=None, description="A workbook's sheet, by name or by number from 1.")
    member: str | None = Field(default=None, description="The file to read in a zip that holds several.")
    keep_empty_rows: bool = Field(
        default=False, description="Keeps rows with no value, so that `row` counts them."
    )
    as_written: bool = Field(
        default=False,
        description="Keeps gap codes, limits such as <0.6, units, letter case and titles among the rows.",
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        delimiter = _DELIMITER_NAMES.get(given, given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError(
                "a delimiter is one ASCII character other than a quote or a line end, "
                "or comma, semicolon, tab, bar or space"
            )
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            b"\xff".decode(given or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise ValueError("no text encoding has this name; try utf-8, utf-16, cp1252 or gbk") from None
        return given


class ValueCount(BaseModel):
    value: str
    count: int


class ColumnNote(BaseModel):
    text: str = Field(examples=["-999 was read as missing, in 12 cells."])
    is_doubt: bool = Field(description="True if the column may be misread; false for a plain correction.")
    gap_code: float | None = Field(
        default=None, description="The value that this correction read as missing."
    )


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
    is_prose: bool = Field(default=False, description="Whether it reads as free text, such as reviews.")
    notes: list[ColumnNote] = Field(default=[], description="The notes that bear on this column.")

    @property
    def left_out_because(self) -> str | None:
        """Why it is no feature by default, if it is none."""
        return "it holds dates" if self.type == "date" else self.identifier


class Description(BaseModel):
    sha256: str = Field(description="Of the parsed table, so the same in whichever way it was saved.")
    rows: int
    columns: list[Column]
    target: str | None = Field(description="The target that the file's format declares.")
    sparse: bool = Field(
        default=False, description="True for LIBSVM, where a feature that the file never names is 0."
    )
    notes: list[str] = Field(description="What was decided and what was dropped in reading the file.")
