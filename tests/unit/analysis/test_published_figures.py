import numpy as np
import pandas as pd
import pytest
from scipy import stats

from foldwise.analysis.comparisons import corrected_t
from foldwise.analysis.inference import holm
from foldwise.analysis.judging import judge
from foldwise.analysis.rankings import critical_difference, friedman, wilcoxon_p


def test_corrected_t_gives_the_54_p_values_of_benavoli_and_others(data):
    scores = pd.read_csv(data / "published/benavoli2017_long.csv")
    published = pd.read_csv(data / "published/benavoli2017_nbc_vs_aode_pvalues.csv")
    wide = scores.pivot(index=["classifier", "dataset_index"], columns=["run", "fold"], values="accuracy_pct")
    found = corrected_t((wide.loc["nbc"] - wide.loc["aode"]).to_numpy() / 100, ratio=1 / 9)["p_value"]
    assert len(found) == 54
    assert found == pytest.approx(published.p_two_sided, abs=0.00051)


def test_friedman_gives_the_figures_of_demsar(data):
    ranks = pd.read_csv(data / "published/demsar2006_table6_ranks.csv", index_col=0).to_numpy()
    test = friedman(ranks)
    assert (test.chi_square, test.f) == pytest.approx((9.28, 3.69), abs=0.005)
    assert test.p == pytest.approx(stats.f.sf(test.f, 3, 39))
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    printed = pd.read_csv(data / "published/demsar2006_table6_auc.csv", index_col=0).to_numpy()
    assert friedman(stats.rankdata(-printed, axis=1)).chi_square == pytest.approx(9.857, abs=0.0005)


def test_two_datasets_that_agree_prove_nothing():
    assert friedman(np.array([[1.0, 2.0], [1.0, 2.0]])).p == pytest.approx(0.5)


def judge_board(board):
    return judge(board, board.design)


def test_mcnemar_on_121_and_59_discordant_rows(board_of):
    y = np.arange(1000) % 2
    first, second = y.copy(), y.copy()
    second[:121] ^= 1
    first[121:180] ^= 1
    comparisons = judge_board(board_of(y, {"a": first, "b": second})).comparisons
    assert comparisons.method == "mcnemar"
    assert comparisons.pairs["p_value"][0] == pytest.approx(4.434449e-06, rel=1e-6)


def test_wilson_for_51_of_69(board_of):
    y = np.arange(69) % 2
    [intervals] = judge_board(board_of(y, {"a": y ^ (np.arange(69) >= 51)})).intervals.values()
    assert intervals["accuracy"][:2] == pytest.approx((0.624894, 0.828144), abs=1e-6)
    assert intervals["accuracy"][2] == "wilson"


def test_wilcoxon_equals_scipy():
    differences = np.random.default_rng(0).normal(0.4, 1, (20, 14))
    differences[:10, :3] = 0
    expected = [stats.wilcoxon(line[line != 0], method="exact").pvalue for line in differences]
    assert wilcoxon_p(differences) == pytest.approx(expected)
    assert wilcoxon_p(np.zeros((1, 5))) == 1


def test_holm_steps_down_and_never_reorders():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
