"""The scores of all datasets and models in one table, with the best of each dataset and its ties marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from foldwise.refusal import quote
from foldwise.report.grid import Grid, Mark, Row, Value
from foldwise.report.methods import describe_rule_as_run
from foldwise.report.numbers import Digits
from foldwise.results.experiment import StoredExperiment
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry, Leaderboard

TIE = "†"
# Intervals double a table's length, and a longer one would not fit on a page.
_MOST_DATASETS_WITH_INTERVALS = 12


@dataclass(frozen=True)
class Overview:
    """One split's table."""

    grid: Grid
    caption: str


def list_overviews(experiment: StoredExperiment) -> Iterator[Overview]:
    """Yield a table for each split, first that of the split which the conclusion quotes."""
    by_split: dict[str, list[Leaderboard]] = {}
    for board in experiment.boards:
        by_split.setdefault(board.split, []).append(board)
    for split in sorted(by_split, key=lambda split: split != experiment.row.main_split):
        yield _make_overview(experiment, by_split[split])


def _make_overview(experiment: StoredExperiment, boards: Sequence[Leaderboard]) -> Overview:
    entries = [entry for board in boards for entry in board.entries]
    models = list(dict.fromkeys(own.name for own in sorted(entries, key=lambda own: own.link.is_baseline)))

    def line_up(values: dict[str, Value]) -> list[Value]:
        return [values.get(model, Value()) for model in models]

    with_intervals = len(boards) <= _MOST_DATASETS_WITH_INTERVALS
    rows = [Row(board.dataset, line_up(_list_scores(board, with_intervals))) for board in boards]
    if rankings := list(experiment.read("rankings", split=boards[0].split)):
        rows.append(Row("Mean rank", line_up(_list_mean_ranks(rankings)), is_summary=True))
    return Overview(Grid("Dataset", "Model", models, rows), " ".join(_write_caption(boards, rows)))


def _list_scores(board: Leaderboard, with_intervals: bool) -> dict[str, Value]:
    digits, marks = Digits.for_metric(board), _mark_entries(board)
    failed = {entry.name: Value("failed") for entry in board.entries if entry.link.status == "failed"}
    return failed | {
        entry.name: Value(
            digits.write(entry.score["value"]),
            marks.get(entry, ""),
            digits.write_interval(entry.score) if with_intervals else "",
        )
        for entry in board.ranked
    }


def _mark_entries(board: Leaderboard) -> dict[Entry, Mark]:
    """Mark the best scores, and those that no verdict puts behind them. Before the verdicts, nothing is marked."""
    if not board.experiment.row.conclusion:
        return {}
    best = {entry.name for entry in board.ranked if entry.rank == 1}
    beaten = set()
    for pair in board.experiment.read("comparisons", dataset=board.dataset, split=board.split):
        if pair["verdict"] == "better" and pair["model"] in best:
            beaten.add(pair["other"])
        elif pair["verdict"] == "worse" and pair["other"] in best:
            beaten.add(pair["model"])
    return {entry: "best" if entry.rank == 1 else "tie" for entry in board.ranked if entry.name not in beaten}


def _list_mean_ranks(rankings: Sequence[Item]) -> dict[str, Value]:
    lowest = min(ranking["mean_rank"] for ranking in rankings)
    best = {ranking["model"] for ranking in rankings if ranking["mean_rank"] == lowest}
    return {
        ranking["model"]: Value(
            f"{ranking['mean_rank']:.2f}",
            "best" if ranking["model"] in best else "tie" if best <= set(ranking["tied_with"]) else "",
        )
        for ranking in rankings
    }


def _write_caption(boards: Sequence[Leaderboard], rows: Sequence[Row]) -> Iterator[str]:
    first, rules = boards[0], {describe_rule_as_run(board) for board in boards}
    rule = rules.pop() if len(rules) == 1 else f"the split {quote(first.split)}"
    intervals = ", with 95% intervals" * any(row.has_intervals for row in rows)
    weighted = "weighted " * all(board.task.is_weighted for board in boards)
    yield f"Held-out {weighted}{first.metric} ({first.measure.direction} is better) under {rule}{intervals}."
    if not first.experiment.row.conclusion:
        yield "The experiment is unfinished, so nothing is marked."
        return
    yield (
        f"The best on each dataset is bold, and {TIE} marks those that it is not shown to beat (paired tests at the 5% "
        "level, with Holm's correction"
        + "; for ranks, Friedman's and Wilcoxon's tests" * rows[-1].is_summary
        + ")."
    )
    # A table travels without its report, so it carries the alarm itself.
    critical = dict.fromkeys(
        finding["code"] + f" on {quote(finding['dataset'])}" * (len(boards) > 1)
        for finding in first.experiment.read("findings")
        if finding["severity"] == "critical" and finding["split"] in (None, first.split)
    )
    if critical:
        yield f"Critical findings stand against these scores: {', '.join(critical)}."
