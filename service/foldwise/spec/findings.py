"""What a user should know before trusting the scores."""

from typing import Any, Literal

from pydantic import BaseModel, Field

Severity = Literal["info", "warning", "critical"]

FINDINGS: dict[str, str] = {
    "identifier_column": "A column was left out, because it is an identifier or holds dates.",
    "rows_dropped": "Rows were left out, because they have no target or `missing` is drop_rows.",
    "rare_class": "A class is absent from some test or training part.",
    "possible_groups": "Rows seem to come in groups, and the spec names none.",
    "time_order_ignored": "The dataset has a time order, and a split shuffles it.",
}


class Finding(BaseModel):
    dataset: str
    split: str | None = None
    model: str | None = None
    code: str = Field(description="Stable; /v1/catalog lists them.", examples=["identifier_column"])
    severity: Severity
    message: str
    evidence: dict[str, Any]
