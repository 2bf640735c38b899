import numpy as np
import pytest

from foldwise.statistics import class_influence
from foldwise.statistics.design import MOST_UNITS, Design
from foldwise.statistics.evidence import find_influences


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("classes", [2, 3, 6])
def test_influences_equal_a_brute_force_jackknife_for_every_metric(bench_of, monkeypatch, classes, decimals):
    monkeypatch.setattr(class_influence, "_NUMBERS_AT_ONCE", 20)
    bench = bench_of(np.arange(40) % (classes + 1) % classes)
    repeats = [bench.predict(1.0), bench.predict(0.5)[5:]]
    for part in repeats:
        part["scores"] = part["scores"].round(decimals)
    pairs = [
        (bench.score(part), bench.score(np.delete(part, row))) for part in repeats for row in range(len(part))
    ]
    found = list(find_influences(repeats, bench.metrics, bench.scoring))
    assert sorted(own.metric for own in found) == sorted(bench.metrics)
    for own in found:
        expected = [whole[own.metric] - without[own.metric] for whole, without in pairs]
        assert own.rows == pytest.approx(expected, abs=1e-12), own.metric
        assert own.pooled == pytest.approx(np.mean([bench.score(part)[own.metric] for part in repeats]))


def test_influences_give_delongs_variance(bench_of):
    bench = bench_of((np.arange(90) % 3 == 0).astype(int))
    records, member = bench.predict(1.0), bench.y == 1
    records["scores"] = records["scores"].round(1)
    scores = records["scores"][:, 1]
    wins = (np.sign(scores[member, None] - scores[~member]) + 1) / 2
    delong = wins.mean(axis=1).var(ddof=1) / 30 + wins.mean(axis=0).var(ddof=1) / 60
    [found] = find_influences([records], ["roc_auc"], bench.scoring)
    assert found.rows**2 @ np.where(member, 29 / 30, 59 / 60) == pytest.approx(delong)


def test_the_sums_of_a_pair_are_those_of_its_differences_within_groups(bench_of):
    bench, groups = bench_of(np.arange(60) % 2), np.arange(60) // 4
    models = [[bench.predict(signal) for _ in range(3)] for signal in (0.5, 1, 2)]
    spread = bench.gather(models, Design(15, 1 / 4, groups=groups)).differences["log_loss"]
    rows = np.array([next(find_influences(own, ["log_loss"], bench.scoring)).rows for own in models])
    units = (rows[[0, 0, 1]] - rows[[1, 2, 2]]).reshape(3, 3, 15, 4).sum(axis=3)
    assert spread.squares == pytest.approx((units**2).sum(axis=2).mean(axis=1))
    assert spread.fourths == pytest.approx((units**4).sum(axis=2).mean(axis=1))
    assert spread.shared == pytest.approx((units.mean(axis=1) ** 2).sum(axis=1))


def test_dealing_many_rows_into_few_units_keeps_the_variance(bench_of):
    bench = bench_of(np.arange(10 * MOST_UNITS) % 2)
    # Errors of one period with the number of units would pile up, if rows were dealt in turn.
    evidence = bench.gather(
        [bench.record(bench.y ^ (np.arange(len(bench.y)) % 4 == 0))], metrics=["accuracy"]
    )
    assert evidence.layout.units == MOST_UNITS
    assert evidence.scores["accuracy"].squares == pytest.approx([0.75 * 0.25 / len(bench.y)], rel=0.1)
