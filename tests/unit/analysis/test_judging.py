from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import metrics

from foldwise.analysis import bootstrap
from foldwise.analysis.conclusion import conclude
from foldwise.analysis.design import MethodInput
from foldwise.analysis.inference import wilson
from foldwise.analysis.intervals import rows_behind
from foldwise.analysis.judging import judge
from foldwise.analysis.rankings import rank_models
from foldwise.catalog.metrics import METRICS
from foldwise.findings.finding import Finding
from foldwise.findings.registry import run_checks
from foldwise.findings.stages import ScoredDataset, ScoredSplit
from foldwise.spec.comparisons import Doubt

DESIGNS = {"holdout": {}, "folds": {"folds": 5}, "pooled": {"pooled": True}}


def judge_board(board):
    return judge(board, board.design)


def method_input(board):
    return MethodInput(board.design, board.task, board.metrics, board.metric, 0, board.entries)


def verdict(judged, first, second):
    return judged.verdict(judged.board.entries[first], judged.board.entries[second])


def split_findings(boards):
    return run_checks(ScoredDataset(boards), *map(ScoredSplit, boards))


def guesses(y, skill, seed):
    members = np.eye(y.max() + 1)[y]
    return softmax(skill * members + np.random.default_rng(seed).normal(size=members.shape), axis=1)


def wrong_in(y, rows):
    predicted = y.copy()
    predicted[rows] ^= 1
    return predicted


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize("metric", METRICS)
def test_the_better_model_wins_in_every_direction_and_design(board_of, design, metric):
    y = np.arange(300) % 2
    models = {"weak": guesses(y, 0.5, 1), "strong": guesses(y, 3, 2), "twin": guesses(y, 3, 2)}
    judged = judge_board(board_of(y, models, metric, **design))
    assert (verdict(judged, 0, 1), verdict(judged, 1, 0), verdict(judged, 1, 2)) == (
        "worse",
        "better",
        "equivalent",
    )
    first, _, twins = judged.comparisons.pairs
    assert first["difference"] == pytest.approx(
        np.subtract(*(entry.value(metric) for entry in judged.board.entries[:2]))
    )
    assert first["low"] < first["difference"] < first["high"]
    assert first["p_worse"] > 0.99
    assert (twins["p_value"], twins["p_equivalent"]) == (1, 1)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "mcc", "roc_auc", "log_loss", "brier"])
def test_a_perfect_score_is_not_certain(board_of, design, metric):
    y = np.arange(40) % 2
    [intervals] = judge_board(board_of(y, {"perfect": y}, metric, **design)).intervals.values()
    low, high, _ = intervals[metric]
    assert METRICS[metric].low <= low < high - 0.05
    assert high <= (METRICS[metric].high or np.inf)


@pytest.mark.parametrize("seed", range(60))
def test_any_small_board_gives_sound_numbers(board_of, seed):
    random = np.random.default_rng(seed)
    size, rows = random.integers(2, 5), random.integers(8, 40)
    y = np.append(np.arange(size), random.choice(size, rows, p=random.dirichlet(np.ones(size) / 2)))
    models = {"a": guesses(y, 3, seed), "b": guesses(y, 0, seed).round(1), "baseline": np.zeros_like(y)}
    metric = random.choice([name for name, it in METRICS.items() if size == 2 or not it.two_classes_only])
    groups = random.integers(4, size=len(y)) if seed % 3 == 0 else None
    judged = judge_board(board_of(y, models, metric, pooled=seed % 2, groups=groups))
    for entry, intervals in zip(judged.board.entries, judged.intervals.values(), strict=True):
        assert metric in intervals
        for name, (low, high, _) in intervals.items():
            assert METRICS[name].low <= low <= entry.value(name) <= high <= (METRICS[name].high or np.inf)
            assert low < high
    pairs = judged.comparisons.pairs
    assert (
        (pairs["p_value"] >= 0) & (pairs["p_value"] <= pairs["p_adjusted"]) & (pairs["p_adjusted"] <= 1)
    ).all()
    assert ((pairs["low"] <= pairs["difference"]) & (pairs["difference"] <= pairs["high"])).all()
    assert pairs["p_better"] + pairs["p_equivalent"] + pairs["p_worse"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("metric", "plain"),
    [
        ("f1_macro", lambda y, p, w: metrics.f1_score(y, p.argmax(axis=1), average="macro", sample_weight=w)),
        ("log_loss", lambda y, p, w: metrics.log_loss(y, p, sample_weight=w)),
        ("roc_auc", lambda y, p, w: metrics.roc_auc_score(np.eye(3)[y], p, sample_weight=w)),
        (
            "average_precision",
            lambda y, p, w: metrics.average_precision_score(np.eye(3)[y], p, sample_weight=w),
        ),
    ],
)
def test_each_draw_is_scikit_learn_on_the_redrawn_rows(board_of, metric, plain):
    y = np.arange(48) % 3
    scores = guesses(y, 1, 0)
    [draws] = bootstrap.bootstrap(method_input(board_of(y, {"a": scores}, metric))).draws
    weights = bootstrap._weights(np.random.default_rng(0), 48, 2 / 3).astype(float)
    assert (weights.sum(axis=0) == 32).all()
    assert draws.for_intervals[metric][:5] == pytest.approx([plain(y, scores, it) for it in weights.T[:5]])


def test_blocks_and_steps_keep_the_spread_of_many_rows(board_of):
    y = np.arange(20_000) % 2
    scores = guesses(y, 1, 0)
    [draws] = bootstrap.bootstrap(method_input(board_of(y, {"a": scores}, "roc_auc"))).draws
    positive, negative = np.sort(scores[y == 1, 1]), np.sort(scores[y == 0, 1])
    placements = (negative.searchsorted(positive) / 10_000, positive.searchsorted(negative) / 10_000)
    delong = np.sqrt(sum(it.var() for it in placements) / 10_000 * 3 / 2)
    assert draws.for_intervals["roc_auc"].std() == pytest.approx(delong, rel=0.1)
    assert draws.for_intervals["roc_auc"].mean() == pytest.approx(placements[0].mean(), abs=delong / 5)


def test_an_interval_does_not_depend_on_the_other_models(board_of):
    y = np.arange(90) % 3
    alone = judge_board(board_of(y, {"a": guesses(y, 1, 0)}, "f1_macro"))
    second = judge_board(board_of(y, {"b": guesses(y, 2, 1), "a": guesses(y, 1, 0)}, "f1_macro"))
    assert alone.intervals[alone.board.entries[0]] == second.intervals[second.board.entries[1]]


def test_pooled_accuracy_counts_each_row_as_half(board_of):
    y = np.arange(200) % 2
    judged = judge_board(
        board_of(y, {"a": wrong_in(y, range(10)), "b": wrong_in(y, range(10, 50))}, pooled=True)
    )
    assert judged.comparisons.method == "mcnemar_halved"
    assert judged.comparisons.pairs["p_value"][0] == pytest.approx(stats.binomtest(5, 25).pvalue)
    exact = stats.binomtest(95, 100).proportion_ci(method="wilson")
    assert judged.intervals[judged.board.entries[0]]["accuracy"][:2] == pytest.approx(exact)


def test_a_lead_that_sits_in_two_groups_is_no_win(board_of):
    y, groups = np.arange(200) % 2, np.arange(200) // 20
    models = {"a": y, "b": wrong_in(y, range(40))}
    assert verdict(judge_board(board_of(y, models)), 0, 1) == "better"
    grouped = judge_board(board_of(y, models, groups=groups))
    assert (grouped.comparisons.method, verdict(grouped, 0, 1)) == ("paired_group_bootstrap", "unclear")


def test_one_test_group_gives_no_interval_and_no_test(board_of):
    y = np.arange(40) % 2
    judged = judge_board(board_of(y, {"a": y, "b": wrong_in(y, range(15))}, groups=np.zeros(40, int)))
    assert list(judged.intervals.values()) == [{}, {}]
    assert (verdict(judged, 0, 1), judged.comparisons.pairs["doubt"][0]) == ("unclear", Doubt.UNTESTABLE)


def test_a_score_of_one_class_rests_on_that_class(board_of):
    y = (np.arange(1000) < 20).astype(int)
    board = board_of(y, {"shy": (np.arange(1000) < 10).astype(int)}, folds=5)
    assert [
        rows_behind(method_input(board), it) for it in ("accuracy", "recall", "specificity")
    ] == pytest.approx([1000, 20, 980])
    [intervals] = judge_board(board).intervals.values()
    assert intervals["recall"][:2] == pytest.approx(wilson(0.5, 20))
    assert intervals["precision"][:2] == pytest.approx(wilson(1, 10))


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_guessing_at_random_does_not_beat_the_baseline(board_of, design):
    y = np.arange(2000) % 2
    judged = judge_board(
        board_of(y, {"coin": np.arange(2000) // 2 % 2, "baseline": 0 * y}, "f1_macro", **design)
    )
    [pair] = judged.comparisons.pairs
    assert pair["p_adjusted"] < 0.001
    assert (verdict(judged, 0, 1), pair["doubt"]) == ("unclear", Doubt.NO_SKILL)


def test_folds_that_agree_on_one_row_each_name_no_winner(board_of):
    y = np.arange(30) % 2
    judged = judge_board(board_of(y, {"a": y, "b": wrong_in(y, range(3))}, folds=3))
    assert judged.comparisons.pairs["p_value"][0] == 0
    assert (verdict(judged, 0, 1), judged.comparisons.pairs["doubt"][0]) == ("unclear", Doubt.FEW_ROWS)


def test_a_narrow_lead_does_not_win_by_repeats(board_of):
    y = np.arange(200) % 2
    errors = [fold + 5 * row for fold, count in enumerate([2, 3, 4, 4, 6]) for row in range(count)]
    board = board_of(y, {"a": y, "b": wrong_in(y, errors)}, folds=5)
    assert verdict(judge_board(board), 0, 1) == "better"
    repeated = judge(board, replace(board.design, retests=True))
    assert (verdict(repeated, 0, 1), repeated.comparisons.pairs["doubt"][0]) == ("unclear", Doubt.NARROW)


def test_rankings_need_enough_datasets_to_tell_models_apart(board_of):
    y = np.arange(60) % 2
    boards = [
        board_of(
            y, {"good": wrong_in(y, range(2 + it % 2)), "also": wrong_in(y, range(3 - it % 2)), "bad": 0 * y}
        )
        for it in range(8)
    ]
    good, _, bad = rank_models(boards)
    assert (good["mean_rank"], good["tied_with"], bad["mean_rank"], bad["tied_with"]) == (
        1.5,
        ["also"],
        3,
        [],
    )
    assert rank_models(boards[:4])[0]["tied_with"] == ["also", "bad"]
    assert rank_models(boards[:1]) == []
    said = conclude([judge_board(it) for it in boards], rank_models(boards), [])
    assert "shares the best mean rank, 1.50" in said
    assert 'cannot be told from "also", though it is better than "bad"' in said


@pytest.mark.parametrize(("errors", "within_noise"), [(2, True), (40, False)])
def test_a_change_of_winner_says_whether_it_is_noise(board_of, errors, within_noise):
    y = np.arange(200) % 2
    worse = wrong_in(y, range(errors))
    boards = [
        judge_board(board_of(y, {"a": y, "b": worse}, split="one")),
        judge_board(board_of(y, {"a": worse, "b": y}, split="two")),
    ]
    found = list(split_findings(boards))
    assert found[0].evidence == {
        "winners": {"a": ["one"], "b": ["two"]},
        "by": pytest.approx(errors / 200),
        "within_noise": within_noise,
    }
    assert [it.severity for it in found] == (["info"] if within_noise else ["warning", "warning"])
    assert ("only within noise" in conclude(boards, [], [])) == within_noise


def test_a_tie_is_no_change_of_winner(board_of):
    y = np.arange(200) % 2
    boards = [
        judge_board(board_of(y, {"a": y, "b": y}, split="one")),
        judge_board(board_of(y, {"a": wrong_in(y, [0]), "b": y}, split="two")),
    ]
    assert list(split_findings(boards)) == []
    assert 'The split does not change the winner: "b"' in conclude(boards, [], [])


def test_the_conclusion_speaks_in_cases(board_of):
    y = (np.arange(1000) < 100).astype(int)
    predicted = wrong_in(y, range(80, 196))
    said = conclude([judge_board(board_of(y, {"a": predicted, "baseline": 0 * y}, "f1"))], [], [])
    assert 'it finds 80% of "1", with 1.2 false alarms for each one found. It beats the baseline' in said


def test_a_finding_of_another_split_than_the_quoted_one_names_its_split(board_of):
    y = np.arange(200) % 2
    judged = judge_board(board_of(y, {"a": y, "baseline": 0 * y}, "f1"))
    finding = Finding(
        dataset="d", code="small_test_set", severity="warning", message="It is small.", evidence={}
    )
    own, other = (finding.model_copy(update={"split": it}) for it in (judged.board.split, "other"))
    assert conclude([judged], [], [own]).endswith("is small_test_set: it is small.")
    assert conclude([judged], [], [other]).endswith('is small_test_set under "other": it is small.')
