import numpy as np
import pytest
from scipy.special import softmax

from foldwise.analysis.conclusion import conclude
from foldwise.analysis.judging import judge
from foldwise.analysis.methods import describe_methods
from foldwise.analysis.over_datasets import rank_over_datasets
from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.tasks import Classification
from foldwise.findings.finding import Finding
from foldwise.findings.registry import run_checks
from foldwise.findings.stages import ScoredDataset, ScoredModel, ScoredSplit
from foldwise.spec.comparisons import Doubt

DESIGNS = {"holdout": {}, "folds": {"folds": 5}, "pooled": {"pooled": True}}


def judge_board(board):
    return judge(board, board.design)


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
@pytest.mark.parametrize("metric", Classification.metric_names)
def test_the_better_model_wins_in_every_direction_and_design(board_of, design, metric):
    y = np.arange(300) % 2
    models = {"weak": guesses(y, 0.5, 1), "strong": guesses(y, 3, 2), "twin": guesses(y, 3, 2)}
    judged = judge_board(board_of(y, models, metric, **design))
    assert (verdict(judged, 0, 1), verdict(judged, 1, 0)) == ("worse", "better")
    (weak, strong, _), pairs = judged.board.entries, judged.comparisons.columns
    assert pairs["difference"][0] == pytest.approx(weak.value(metric) - strong.value(metric))
    assert pairs["p_worse"][0] > 0.99
    lead = judged.lead(strong, weak)
    assert 0 < lead.interval[0] < lead.size == abs(pairs["difference"][0]) < lead.interval[1]
    assert judged.lead(weak, strong).interval == (-lead.interval[1], -lead.interval[0])
    assert pairs["p_value"][2] == pytest.approx(1)
    assert verdict(judged, 1, 2) in ("equivalent", "unclear")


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
    metric = random.choice(
        [name for name in Classification.metric_names if size == 2 or not METRICS[name].two_classes_only]
    )
    groups = random.integers(4, size=len(y)) if seed % 3 == 0 else None
    judged = judge_board(board_of(y, models, metric, pooled=seed % 2, groups=groups))
    for entry, intervals in zip(judged.board.entries, judged.intervals.values(), strict=True):
        assert metric in intervals
        for name, (low, high, _) in intervals.items():
            assert METRICS[name].low <= low <= entry.value(name) <= high <= (METRICS[name].high or np.inf)
            assert low < high
    pairs = judged.comparisons.columns
    assert (
        (pairs["p_value"] >= 0) & (pairs["p_value"] <= pairs["p_adjusted"]) & (pairs["p_adjusted"] <= 1)
    ).all()
    assert ((pairs["low"] <= pairs["difference"]) & (pairs["difference"] <= pairs["high"])).all()
    assert pairs["p_better"] + pairs["p_equivalent"] + pairs["p_worse"] == pytest.approx(1)
    said = conclude([judged], [], [])
    assert said.endswith(".") and "nan" not in said and "by -" not in said


def test_a_lead_that_sits_in_two_groups_is_no_win(board_of):
    y, groups = np.arange(200) % 2, np.arange(200) // 20
    models = {"a": y, "b": wrong_in(y, range(40))}
    assert verdict(judge_board(board_of(y, models)), 0, 1) == "better"
    grouped = judge_board(board_of(y, models, groups=groups))
    assert (grouped.comparisons.method, verdict(grouped, 0, 1)) == ("paired_group_jackknife", "unclear")


def test_one_test_group_gives_no_interval_and_no_test(board_of):
    y = np.arange(40) % 2
    judged = judge_board(board_of(y, {"a": y, "b": wrong_in(y, range(15))}, groups=np.zeros(40, int)))
    assert list(judged.intervals.values()) == [{}, {}]
    assert (verdict(judged, 0, 1), judged.comparisons.columns["doubt"][0]) == ("unclear", Doubt.UNTESTABLE)
    assert "by 0.375, which cannot be tested on one row or group." in conclude([judged], [], [])


def test_a_score_of_one_class_rests_on_that_class(board_of):
    y = (np.arange(1000) < 20).astype(int)
    [intervals] = judge_board(
        board_of(y, {"shy": (np.arange(1000) < 10).astype(int)}, folds=5)
    ).intervals.values()
    # No narrower than Wilson's interval for 10 of 20.
    assert intervals["recall"][0] < 0.299 and intervals["recall"][1] > 0.701
    assert intervals["precision"][0] < 0.75
    assert intervals["specificity"][0] > 0.99


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_guessing_at_random_does_not_beat_the_baseline(board_of, design):
    y = np.arange(2000) % 2
    judged = judge_board(
        board_of(y, {"coin": np.arange(2000) // 2 % 2, "baseline": 0 * y}, "f1_macro", **design)
    )
    pairs = judged.comparisons.columns
    assert pairs["p_adjusted"] < 0.001
    assert (verdict(judged, 0, 1), pairs["doubt"]) == ("unclear", Doubt.BOTH_GUESS)
    assert "but is not shown to do better than guessing." in conclude([judged], [], [])


def test_folds_that_agree_on_one_row_each_name_no_winner(board_of):
    y = np.arange(30) % 2
    judged = judge_board(board_of(y, {"a": y, "b": wrong_in(y, range(3))}, folds=3))
    assert (judged.comparisons.columns["folds_won"], verdict(judged, 0, 1)) == (3, "unclear")


def rank(boards):
    judgements = [judge_board(board) for board in boards]
    rankings = rank_over_datasets(judgements)
    return [item for own in rankings for item in own.list_items()], conclude(judgements, rankings, [])


def test_rankings_need_enough_datasets_to_tell_models_apart(board_of):
    y = np.arange(60) % 2
    boards = [
        board_of(
            y,
            {
                "good": wrong_in(y, range(2 + index % 2)),
                "also": wrong_in(y, range(3 - index % 2)),
                "bad": 0 * y,
            },
        )
        for index in range(8)
    ]
    (good, _, bad), said = rank(boards)
    assert (good["mean_rank"], good["tied_with"], bad["mean_rank"], bad["tied_with"]) == (
        1.5,
        ["also"],
        3,
        [],
    )
    assert "shares the best mean rank of the 3 models, 1.50" in said
    assert 'It is better than "bad", and cannot be told from "also".' in said
    (good, *_), said = rank(boards[:4])
    assert good["tied_with"] == ["also", "bad"]
    assert (
        "too few datasets to tell whether any model is better in general: 3 models take at least 7." in said
    )
    assert rank(boards[:1])[0] == []


def test_one_model_on_several_datasets_is_not_ranked_but_is_summed_up(board_of):
    y = np.arange(60) % 2
    items, said = rank([board_of(y, {"a": own, "baseline": 0 * y}) for own in (y, 1 - y)])
    assert items == []
    assert said.startswith(
        'Over 2 datasets under "split", "a" has accuracy from 0.000 to 1.000. "a" is shown to beat the baseline '
        "on 1 of the datasets, and the baseline scores at least as well on 1."
    )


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
    assert [finding.severity for finding in found] == (["info"] if within_noise else ["warning", "warning"])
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
    assert 'It finds 80% of "1", with 1.2 false alarms for each one found.' in said


def test_a_finding_of_another_split_than_the_quoted_one_names_its_split(board_of):
    y = np.arange(200) % 2
    judged = judge_board(board_of(y, {"a": y, "baseline": 0 * y}, "f1"))
    finding = Finding(
        dataset="d", code="small_test_set", severity="warning", message="It is small.", evidence={}
    )
    own, other = (finding.model_copy(update={"split": name}) for name in (judged.board.split, "other"))
    assert conclude([judged], [], [own]).endswith("is small_test_set: it is small.")
    assert conclude([judged], [], [other]).endswith('is small_test_set under "other": it is small.')


def make_finding(code, severity, model=None):
    return Finding(
        dataset="data", model=model, code=code, severity=severity, message="One. Two.", evidence={}
    )


def test_a_critical_finding_comes_first_and_a_warning_about_a_loser_is_not_the_gravest(board_of):
    y = np.arange(200) % 2
    judged = [judge_board(board_of(y, {"a": y, "b": wrong_in(y, range(40))}))]
    of_loser, of_leader = (
        make_finding("no_better_than_baseline", "warning", "b"),
        make_finding("overfit", "warning", "a"),
    )
    assert conclude(judged, [], [of_loser]).endswith(" The only warnings are about other models.")
    assert conclude(judged, [], [of_loser, of_leader]).endswith(" The gravest finding is overfit: one.")
    said = conclude(judged, [], [of_leader, make_finding("target_leak", "critical")])
    assert said.startswith('Critical finding target_leak: one. On "data"')


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_the_leaders_interval_widens_on_its_worse_side_only_for_close_rivals(board_of, metric):
    y = np.arange(400) % 2
    close = judge_board(board_of(y, {f"m{seed}": guesses(y, 2, seed) for seed in range(4)}, metric))
    quoted, own = close.bound_leader(), close.interval(close.board.models[0])
    worse, better = (0, 1)[:: METRICS[metric].sign]
    assert quoted[better] == own[better] and METRICS[metric].sign * (own[worse] - quoted[worse]) > 0.001
    assert f"{quoted[0]:.3f} to {quoted[1]:.3f}, allowing for its having been picked" in conclude(
        [close], [], []
    )
    clear = judge_board(board_of(y, {"a": guesses(y, 3, 0), "b": guesses(y, 0.5, 1)}, metric))
    assert clear.bound_leader() == clear.interval(clear.board.models[0])
    assert "picked" not in conclude([clear], [], [])


def test_intervals_that_lie_apart_raise_no_alarm_where_many_pairs_blunt_the_test(board_of):
    y = np.arange(60) % 2
    models = {f"m{index}": wrong_in(y, range(9)) for index in range(60)}
    judged = judge_board(board_of(y, models | {"baseline": 0 * y}, folds=3))
    found = run_checks(ScoredModel(judged, judged.board.models[0]))
    assert [own.severity for own in found if own.code == "no_better_than_baseline"] == ["info"]
    assert "their intervals lie apart before allowing for the pick, but" in conclude([judged], [], [])


def test_the_methods_say_once_what_holds_everywhere_and_name_the_split_for_the_rest(board_of):
    y = np.arange(60) % 2
    boards = [board_of(y, {"a": y}, split="one"), board_of(y, {"a": y}, folds=5, split="two")]
    [text] = describe_methods([judge_board(board) for board in boards], [])
    assert text.startswith("Standard errors are by the jackknife") and text.count("Holm") == 1
    for split, factors in (("one", "1.2 for a score and 1.2"), ("two", "1.6 for a score and 1.85")):
        assert (
            f'Under "{split}", to allow for other training rows, the variance was multiplied by {factors}'
            in text
        )
