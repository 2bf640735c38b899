from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from foldwise.statistics.methods import describe_rankings
from foldwise.statistics.rankings import (
    EXACT_UP_TO,
    count_datasets_needed,
    exact_friedman_p,
    find_cliques,
    rank_models,
    wilcoxon_p,
)
from foldwise.statistics.significance import holm


@pytest.mark.parametrize("shape", [(2, 2), (7, 2), (4, 3), (3, 4)])
@pytest.mark.parametrize("levels", [3, 1000])
def test_exact_friedman_equals_enumeration(shape, levels):
    ranks = stats.rankdata(np.random.default_rng(shape).integers(levels, size=shape), axis=1)
    dealt = np.array(list(product(*(permutations(line) for line in ranks))))
    expected = np.mean((dealt.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum())
    assert exact_friedman_p(ranks) == pytest.approx(expected)


def test_three_datasets_that_nearly_agree_prove_nothing():
    standings = rank_models(-np.array([[1.0, 2, 3], [1, 2, 3], [1, 3, 2]]))
    assert standings.friedman_p == pytest.approx(7 / 36)
    assert find_cliques(standings.tied) == [range(3)]
    assert "too few datasets" in describe_rankings(standings, "accuracy")[-1]


@pytest.mark.parametrize("models", EXACT_UP_TO)
def test_friedman_stays_a_chance_on_both_sides_of_its_exact_limit(models):
    for datasets in (EXACT_UP_TO[models], EXACT_UP_TO[models] + 1):
        assert rank_models(np.ones((datasets, models))).friedman_p == pytest.approx(1)
        agreed = rank_models(np.tile(np.arange(models, dtype=float), (datasets, 1)))
        assert agreed.friedman_p == pytest.approx(float(np.prod(np.arange(1, models + 1))) ** (1 - datasets))


def test_two_datasets_that_agree_prove_nothing():
    assert rank_models(np.array([[1.0, 2.0], [1.0, 2.0]])).friedman_p == pytest.approx(0.5)


def test_wilcoxon_sees_ties_through_rounding_noise():
    other = np.array([0.91, 0.72, 0.83, 0.64, 0.55, 0.36, 0.17])
    model = other + np.array([0.05, 0.01, 0.03, -0.01, 0.01, 0.03, 0.05])
    assert len(set(np.abs(model - other))) > 3
    assert rank_models(np.column_stack([model, other])).p_adjusted[0, 1] == pytest.approx(0.0625)


def test_wilcoxon_equals_scipy_without_ties():
    differences = np.random.default_rng(0).normal(0.4, 1, (20, 14))
    differences[:10, :3] = 0
    expected = [stats.wilcoxon(line[line != 0], method="exact").pvalue for line in differences]
    assert wilcoxon_p(differences) == pytest.approx(expected)
    assert wilcoxon_p(np.zeros((1, 5))) == 1


def test_wilcoxon_equals_enumeration_with_ties():
    differences = np.random.default_rng(0).integers(-2, 4, (30, 9)).astype(float)
    for line, p in zip(differences, wilcoxon_p(differences), strict=True):
        ranks = stats.rankdata(np.abs(line[line != 0]))
        sums = np.array(list(product((-1, 1), repeat=len(ranks)))) @ ranks
        assert p == pytest.approx(np.mean(np.abs(sums) >= abs(np.sign(line[line != 0]) @ ranks)))


@pytest.mark.parametrize(("models", "needed"), [(2, 6), (3, 7), (5, 9)])
def test_datasets_needed_is_the_least_at_which_agreement_tells(models, needed):
    fewer, enough = (
        rank_models(np.tile(np.arange(models, dtype=float), (rows, 1))) for rows in (needed - 1, needed)
    )
    assert count_datasets_needed(models) == needed
    assert fewer.tied.all() and find_cliques(enough.tied) == []
    assert "too few" not in " ".join(describe_rankings(enough, "accuracy"))


def test_a_bar_joins_only_models_that_are_all_tied():
    tied = np.array([[1, 1, 0, 1, 0], [1, 1, 1, 1, 0], [0, 1, 1, 1, 0], [1, 1, 1, 1, 0], [0, 0, 0, 0, 1]])
    assert find_cliques(tied == 1) == [range(2), range(1, 4)]


def test_holm_steps_down_never_reorders_and_skips_nan():
    adjusted = holm(np.array([0.04, 0.01, np.nan, 0.03, 0.6]))
    assert adjusted == pytest.approx([0.09, 0.04, np.nan, 0.09, 0.6], nan_ok=True)
