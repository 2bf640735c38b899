"""Compares each pair of a board's models on its metric, by the test that the design calls for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from foldwise.analysis import inference
from foldwise.analysis.bootstrap import Bootstrap, needs_bootstrap
from foldwise.analysis.chance import beats_chance
from foldwise.analysis.design import MethodInput
from foldwise.arrays import Codes, Floats
from foldwise.spec.comparisons import BETTER, EQUIVALENT, PAIR, UNCLEAR, WORSE, Doubt

# A difference smaller than this is of no practical interest.
NEGLIGIBLE = 0.01
_SURE = 0.95
# What a test's normal deviate is worth, where the simulation shows the test to overstate it.
_DISCOUNT = {"folds": 3 / 4, "pooled": 2 / 3}
# The least that a sign test can call significant.
_FEWEST_ROWS = 6
_NUMBERS_AT_ONCE = 2**20

Pairs = NDArray[Any]
Columns = dict[str, Floats]


@dataclass(frozen=True)
class Comparisons:
    method: str
    pairs: Pairs  # Of the type PAIR, with entries by their places.


def compare(board: MethodInput, bootstrap: Bootstrap | None) -> Comparisons:
    places = np.array(list(board.scores), dtype=np.intp)
    first, second = np.triu_indices(len(places), 1)
    pairs = np.zeros(len(first), PAIR)
    pairs["model"], pairs["other"] = places[first], places[second]
    if len(pairs):
        test, width = _test_of(board, bootstrap, places)
        at_once = max(1, _NUMBERS_AT_ONCE // width)
        for start in range(0, len(pairs), at_once):
            some = slice(start, start + at_once)
            for name, column in test(first[some], second[some]).items():
                pairs[name][some] = column
        _decide(board, pairs)
    return Comparisons(_method(board), pairs)


def _negligible(board: MethodInput) -> float:
    """Costs may be in a unit in which every difference is below 0.01."""
    return NEGLIGIBLE * min(board.scale, 1.0)


def _method(board: MethodInput) -> str:
    design = board.design
    if design.kind == "folds":
        return "corrected_t"
    if needs_bootstrap(board, board.metric):
        return "paired_bootstrap" if design.groups is None else "paired_group_bootstrap"
    return "mcnemar" if design.kind == "holdout" else "mcnemar_halved"


def _test_of(
    board: MethodInput, bootstrap: Bootstrap | None, places: Codes
) -> tuple[Callable[[Codes, Codes], Columns], int]:
    """A test of the pairs that two arrays index, and how many numbers it holds for each pair."""
    if bootstrap is None:
        by_fold = np.array([board.entries[place].by_fold for place in places])
        ratio = board.design.ratio
        return lambda a, b: corrected_t(
            by_fold[a] - by_fold[b], ratio, board.sign, _negligible(board)
        ), by_fold.shape[1]
    own = [bootstrap.draws[place] for place in places]
    values = np.array(list(board.scores.values()))
    draws = np.array([it.for_comparisons[board.metric] for it in own])
    paired = partial(_paired_bootstrap, board, bootstrap.units, values, draws)
    if needs_bootstrap(board, board.metric):
        return paired, draws.shape[1]
    right = np.array([it.right for it in own])
    # With repeats a row is predicted several times, and still counts once.
    weight = bootstrap.units / board.entries[0].counts.rows[0] / (1 if board.design.kind == "holdout" else 2)
    return lambda a, b: paired(a, b) | _mcnemar(right[a], right[b], weight), max(
        draws.shape[1], right.shape[1] // 8
    )


def corrected_t(differences: Floats, ratio: float, sign: int = 1, negligible: float = NEGLIGIBLE) -> Columns:
    """`differences` has a line of folds for each pair."""
    mean, std, folds = inference.mean_and_std(differences)
    mean, std = _without_rounding_error(mean), _without_rounding_error(std)
    error = inference.corrected_error(std, np.maximum(folds, 1), ratio)
    statistic, margin = inference.student_statistic(mean, error), inference.student_margin(error, folds - 1)
    better, worse = (
        special.stdtr(folds - 1, inference.student_statistic(side * sign * mean - negligible, error))
        for side in (1, -1)
    )
    return {
        "difference": mean,
        "low": mean - margin,
        "high": mean + margin,
        "statistic": statistic,
        "p_value": inference.student_p(statistic, folds - 1),
        **_posterior(better, worse),
    }


def _paired_bootstrap(
    board: MethodInput, units: int, values: Floats, draws: Floats, first: Codes, second: Codes
) -> Columns:
    """The draws' own p-value cannot go below one in their number, and Student's ignores their skew.

    So the larger of the two is taken, and the interval holds both.
    """
    difference = _without_rounding_error(values[first] - values[second])
    if units < 2:
        return {name: np.full(len(first), np.nan) for name in PAIR.names or () if PAIR[name].kind == "f"} | {
            "difference": difference
        }
    drawn = _without_rounding_error(draws[first] - draws[second])
    _, error, count = inference.mean_and_std(drawn)
    # What tells models apart is mostly the rows outside the largest class.
    freedom = max(min(units, board.design.rows - board.design.tested.max()) - 1, 1)
    statistic = inference.student_statistic(difference, error)
    margin, (low, high) = inference.student_margin(error, freedom), inference.middle_95(drawn)

    def share(of: NDArray[np.bool_]) -> Floats:
        return np.count_nonzero(of, axis=1) / np.maximum(count, 1)

    against = share(drawn * np.sign(difference)[:, None] <= 0)
    gains, widest = board.sign * drawn, (board.measure.high or np.inf) - board.measure.low
    return {
        "difference": difference,
        "low": np.minimum(low, difference - margin).clip(min=-widest),
        "high": np.maximum(high, difference + margin).clip(max=widest),
        "statistic": statistic,
        "p_value": np.maximum(np.minimum(2 * against, 1), inference.student_p(statistic, freedom)),
        **_posterior(share(gains > _negligible(board)), share(gains < -_negligible(board))),
    }


def _mcnemar(first: NDArray[np.uint8], second: NDArray[np.uint8], weight: float) -> Columns:
    only_first, only_second = (
        np.bitwise_count(it).sum(axis=1) * weight for it in (first & ~second, second & ~first)
    )
    return {
        "statistic": np.minimum(only_first, only_second),
        "p_value": inference.mcnemar_p(only_first, only_second),
    }


def _posterior(better: Floats, worse: Floats) -> Columns:
    return {"p_better": better, "p_equivalent": np.maximum(1 - better - worse, 0), "p_worse": worse}


def _without_rounding_error(numbers: Floats) -> Floats:
    return np.where(np.abs(numbers) < 1e-13, 0.0, numbers)


def _decide(board: MethodInput, pairs: Pairs) -> None:
    pairs["p_adjusted"] = inference.holm(pairs["p_value"])
    leads = board.sign * pairs["difference"] > 0
    equivalent = pairs["p_equivalent"] >= _SURE
    significant = (pairs["p_adjusted"] < inference.ALPHA) & ~equivalent
    doubt = np.where(significant, _doubts(board, pairs, leads), Doubt.NONE)
    decided = np.where(significant & (doubt == Doubt.NONE), np.where(leads, BETTER, WORSE), UNCLEAR)
    pairs["verdict"] = np.where(equivalent, EQUIVALENT, decided)
    doubt[np.isinf(pairs["statistic"]) & (doubt == Doubt.NONE)] = Doubt.NO_SPREAD
    pairs["doubt"] = np.where(np.isnan(pairs["p_value"]), Doubt.UNTESTABLE, doubt)


def _doubts(board: MethodInput, pairs: Pairs, leads: NDArray[np.bool_]) -> Codes:
    """Why a difference that the test finds is still no win. The simulation shows each to be needed."""
    design, leaders = board.design, np.where(leads, pairs["model"], pairs["other"])
    learns = np.array([entry.config.reads_features for entry in board.entries])[leaders]
    doubts = np.full(len(pairs), Doubt.NONE)
    if design.kind != "holdout":
        # Repeats are no new rows, and leaving one row out can flip an unstable model against that very row.
        by_design = design.retests if design.kind == "folds" else design.leaves_one_row_out
        # A model fitted on noise tends to fall below a dummy: its test rows lean the other way.
        overstated = by_design | ~learns
        doubts[overstated & ~_holds(pairs["p_value"], _DISCOUNT[design.kind])] = Doubt.NARROW
    if design.kind == "folds":
        doubts[~_rests_on_enough_rows(board, pairs)] = Doubt.FEW_ROWS
    if _method(board) != "mcnemar":
        skilled = np.array(
            [beats_chance(board.design, entry, board.measure.needs) for entry in board.entries]
        )
        # Pooled, the baseline has seen the test rows' classes. Otherwise it can truly beat a model.
        doubts[~skilled[leaders] & (learns | (design.kind == "pooled"))] = Doubt.NO_SKILL
    return doubts


def _holds(p_values: Floats, discount: float) -> NDArray[np.bool_]:
    """Scaling the normal deviate, unlike lowering the level, keeps its strength among many pairs."""
    return inference.holm(2 * special.ndtr(discount * special.ndtri(p_values / 2))) < inference.ALPHA


def _rests_on_enough_rows(board: MethodInput, pairs: Pairs) -> NDArray[np.bool_]:
    """A few folds can agree by luck. Scores, unlike labels, can differ a little in every row."""
    enough = np.abs(pairs["difference"]) * board.design.rows >= _FEWEST_ROWS * min(board.scale, 1.0)
    return enough if board.measure.needs == "counts" else enough | np.isfinite(pairs["statistic"])
