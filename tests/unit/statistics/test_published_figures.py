import numpy as np
import pandas as pd
import pytest
from scipy import stats

from foldwise.statistics.comparisons import compare_pairs, corrected_t_p
from foldwise.statistics.errors import FACTORS
from foldwise.statistics.intervals import find_wilson_end
from foldwise.statistics.rankings import approximate_friedman_p, critical_difference


def test_corrected_t_gives_the_54_p_values_of_benavoli_and_others(data):
    scores = pd.read_csv(data / "published/benavoli2017_long.csv")
    published = pd.read_csv(data / "published/benavoli2017_nbc_vs_aode_pvalues.csv")
    wide = scores.pivot(index=["classifier", "dataset_index"], columns=["run", "fold"], values="accuracy_pct")
    found = corrected_t_p((wide.loc["nbc"] - wide.loc["aode"]).to_numpy() / 100, 1 / 9)
    assert len(found) == 54
    assert found == pytest.approx(published.p_two_sided, abs=0.00051)


def recover_statistics(ranks):
    """Friedman's chi-square and Iman and Davenport's F, from the p-value of 4 models on 14 datasets."""
    f = stats.f.isf(approximate_friedman_p(ranks), 3, 39)
    return 14 * 3 * f / (13 + f), f


def test_friedman_gives_the_figures_of_demsar(data):
    ranks = pd.read_csv(data / "published/demsar2006_table6_ranks.csv", index_col=0).to_numpy()
    assert recover_statistics(ranks) == pytest.approx((9.28, 3.69), abs=0.005)
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    printed = pd.read_csv(data / "published/demsar2006_table6_auc.csv", index_col=0).to_numpy()
    assert recover_statistics(stats.rankdata(-printed, axis=1))[0] == pytest.approx(9.857, abs=0.0005)


def test_121_and_59_discordant_rows_give_the_paired_t_over_its_factor(bench_of):
    bench, row = bench_of(np.arange(1000) % 2), np.arange(1000)
    first, second = (row < 121) | (row >= 180), row >= 121
    evidence = bench.gather([bench.record(bench.y ^ ~right) for right in (first, second)])
    pairs = compare_pairs(evidence, "accuracy").columns
    paired_t = stats.ttest_rel(first * 1.0, second * 1.0).statistic
    assert pairs["statistic"] * np.sqrt(FACTORS["one_part"][1]) == pytest.approx([paired_t], rel=0.002)
    # No bolder than McNemar's exact test.
    assert 4.434449e-06 < pairs["p_value"] < 1e-4


def test_wilson_for_51_of_69():
    share = 51 / 69
    ends = find_wilson_end(share, np.sqrt(share * (1 - share) / 69), stats.norm.ppf([0.025, 0.975]))
    assert ends == pytest.approx([0.624894, 0.828144], abs=1e-6)
