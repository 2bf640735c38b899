"""What tuning chose: the parameters and the threshold of each tuned model, over its folds."""

from dataclasses import dataclass
from statistics import median

from foldwise.report.numbers import settings
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.results.validation import find_commonest, list_tried


@dataclass(frozen=True)
class Choice:
    model: str
    params: str  # Those that most folds chose. Empty if it has only a threshold.
    times: int
    folds: int
    threshold: str


def list_choices(board: Leaderboard) -> list[Choice]:
    """List the models that were tuned or have a threshold, the best first."""
    return [
        _find_choice(entry)
        for entry in board.models
        if entry.job.search or entry.config.threshold is not None
    ]


def _find_choice(entry: Entry) -> Choice:
    if not entry.config.tune:
        return Choice(entry.name, "", 0, 0, _describe_threshold(entry))
    commonest = find_commonest(list_tried(entry), entry.board.metric)
    params = settings(commonest.params)
    return Choice(entry.name, params, commonest.selected, len(commonest.scores), _describe_threshold(entry))


def _describe_threshold(entry: Entry) -> str:
    if entry.config.threshold != "tune":
        return "" if entry.config.threshold is None else f"{entry.config.threshold:g}, fixed"
    chosen = [params["threshold"] for params in entry.chosen]
    spread = f" ({min(chosen):.3g} to {max(chosen):.3g})" if min(chosen) < max(chosen) else ""
    return f"{median(chosen):.3g}{spread}"
