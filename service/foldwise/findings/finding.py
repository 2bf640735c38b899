"""A finding as the API gives it and the store keeps it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field

from foldwise.findings.patches import Patch

Severity = Literal["info", "warning", "critical"]


class Finding(BaseModel):
    dataset: str
    split: str | None = None
    model: str | None = None
    code: str = Field(description="Stable; /v1/catalog lists them.", examples=["identifier_column"])
    severity: Severity
    message: str
    evidence: dict[str, Any]
    fix: Patch | None = Field(
        default=None, description="A JSON Patch on the resolved spec that carries out the remedy."
    )


def gravest_first(severity: Severity) -> int:
    """Give the key that sorts "critical" first and "info" last."""
    return -get_args(Severity).index(severity)


def blocking_codes(findings: Iterable[Mapping[str, Any]], spec: Mapping[str, Any]) -> list[str]:
    """List the codes of the critical findings that keep a spec with `require` from passing."""
    # A spec stored by 0.1.0 has no `accept`, and no finding decided whether it passed.
    if not spec["require"] or "accept" not in spec:
        return []
    critical = (finding["code"] for finding in findings if finding["severity"] == "critical")
    return [code for code in dict.fromkeys(critical) if code not in spec["accept"]]
