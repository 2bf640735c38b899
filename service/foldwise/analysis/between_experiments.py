"""Compares the models of one experiment with those of another that was tested on the same rows."""

from collections.abc import Mapping, Sequence

from foldwise.analysis.judging import ReadRows
from foldwise.analysis.pairing import pair_entries
from foldwise.evaluation.splits.counterparts import find_counterpart
from foldwise.refusal import Refusal, quote, suggest
from foldwise.results.comparisons import show_pairs
from foldwise.results.experiment import StoredExperiment
from foldwise.results.held_out_rows import as_held_out_split
from foldwise.results.keys import Key, Keyed
from foldwise.results.leaderboard import Leaderboard


def match_boards(boards: Sequence[Leaderboard], other: StoredExperiment) -> dict[Leaderboard, Leaderboard]:
    """Give each leaderboard the other experiment's one with the same held-out rows, or refuse with the cause."""
    by_place = {(board.dataset, board.split): board for board in other.boards if board.finished}
    candidates = [as_held_out_split(board) for board in by_place.values()]
    found = (find_counterpart(as_held_out_split(board), candidates) for board in boards)
    return {board: by_place[match.dataset, match.split] for board, match in zip(boards, found, strict=True)}


def compare_experiments(
    experiment: StoredExperiment,
    other: StoredExperiment,
    filters: Mapping[str, str],
    since: Key,
    read_rows: ReadRows,
) -> Keyed:
    """Yield items as of the table `comparisons`, from the key `since` on. The filters change no number."""
    _check_filters(experiment, other, filters)
    boards = [
        board
        for board in experiment.boards
        if board.finished
        and all(filters.get(name) in (None, getattr(board, name)) for name in ("dataset", "split"))
    ]
    for board, counterpart in match_boards(boards, other).items():
        if board.finished[-1].link.position >= since[0]:
            for key, item in _compare_boards(board, counterpart, read_rows):
                if key >= since[:2] and all(item[name] == value for name, value in filters.items()):
                    yield key, item


def _compare_boards(board: Leaderboard, counterpart: Leaderboard, read_rows: ReadRows) -> Keyed:
    comparisons = pair_entries(board.finished, counterpart.finished, board.metric, read_rows).comparisons
    entries = [*board.finished, *counterpart.finished]
    for first, second, numbers in show_pairs(comparisons.pack()):
        entry, rival = entries[first], entries[second]
        names = {"other": rival.name, "metric": board.metric, "method": comparisons.method}
        yield (entry.link.position, rival.link.position), entry.place | names | numbers


def _check_filters(experiment: StoredExperiment, other: StoredExperiment, filters: Mapping[str, str]) -> None:
    """Refuse an unknown name. An empty answer could be read as "no model is worse"."""
    for name, value in filters.items():
        owner, field = (other, "model") if name == "other" else (experiment, name)
        known = dict.fromkeys(entry.place[field] for entry in owner.entries)
        if value not in known:
            raise Refusal.at(
                f"/query/{name}",
                f"{quote(value)} is no {field} of the experiment {quote(owner.row.id)}. {suggest(value, known)}",
            )
