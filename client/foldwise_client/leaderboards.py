"""An experiment's summary as leaderboards of text, for a terminal or a notebook."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from foldwise_client.service import Json

# The first of these that the experiment has is shown beside its metric. Accuracy says little where a class is rare,
# which is where the two ranking metrics are the default.
_BESIDE = {"average_precision": ["roc_auc"], "roc_auc": ["average_precision"], "r2": ["rmse"]}
_USUALLY_BESIDE = ["accuracy", "r2"]


@dataclass(frozen=True)
class Leaderboard:
    title: str
    header: list[str]
    rows: list[list[str]]
    remarks: list[str]  # Why a model has no score.


def printable(text: str) -> str:
    """The text with its control characters escaped, since one in a label could command the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def format_number(value: float | None) -> str:
    """Write a score, which for regression may be of any size."""
    if value is None:
        return "-"
    if value == 0 or 0.001 <= abs(value) < 100:
        return f"{value:.4f}"
    return f"{value:,.1f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def list_leaderboards(summary: Sequence[Json], metric: str) -> Iterator[Leaderboard]:
    """Yield a leaderboard for each dataset and split, with its best model first."""
    for (dataset, split), grouped in groupby(summary, lambda row: (row["dataset"], row["split"])):
        rows = sorted(grouped, key=lambda row: row["rank"] or len(summary) + 1)
        scored = rows[0]["test"] or {}
        beside = [name for name in _BESIDE.get(metric, _USUALLY_BESIDE) if name != metric and name in scored]
        causes = (
            (row["model"], row["error"] or (row["test"] and row["test"][metric]["reason"])) for row in rows
        )
        yield Leaderboard(
            printable(f"{dataset}, {split}"),
            ["rank", "model", metric, "95% interval", *beside],
            [_write_cells(row, metric, beside) for row in rows],
            [f"{model}: {cause}" for model, cause in causes if cause],
        )


def _write_cells(row: Json, metric: str, beside: Sequence[str]) -> list[str]:
    main, *others = ((row["test"] or {}).get(name, {}) for name in (metric, *beside))
    has_interval = main.get("low") is not None
    return [
        str(row["rank"] or ""),
        printable(row["model"]),
        format_number(main["value"]) if main else row["status"],
        f"{format_number(main['low'])} to {format_number(main['high'])}" if has_interval else "",
        *(format_number(score.get("value")) for score in others),
    ]
