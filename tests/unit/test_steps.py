"""The steps that are Foldwise's own, on the edges: tiny classes, few groups, odd texts and dates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

from foldwise.evaluation.assembly import TrainingPart
from foldwise.evaluation.steps.calibration import Calibration
from foldwise.evaluation.steps.dates import make_date_parts
from foldwise.evaluation.steps.inner_folds import split_inside
from foldwise.evaluation.steps.smote import Smote
from foldwise.evaluation.steps.text import ReducedTfidf, make_tfidf


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(40))
def test_inner_folds_test_each_row_once_and_keep_to_groups_and_time(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([2, 3, 7, 40]))
    groups = random.integers(random.choice([1, 2, 12]), size=rows) * 3 if seed % 2 else None
    time = random.permutation(rows) if seed % 4 > 1 else None
    folds = split_inside(
        TrainingPart(None, "", random.integers(3, size=rows), True, None, groups, time), seed
    )
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(rows))
    for train, test in folds:
        assert len(train) and sorted([*train, *test]) == list(range(rows))
        if groups is not None and len(set(groups)) > 1:
            assert not set(groups[train]) & set(groups[test])
        elif time is not None:
            assert np.ptp(time[test]) == len(test) - 1


@pytest.mark.parametrize("sizes", [(30, 9), (30, 2, 1), (30, 0, 3), (30, 1), (30,)])
@pytest.mark.parametrize("roles", ["nbccccc", "bccccc", "nb", "n"])
def test_smote_makes_no_fraction_and_copes_with_tiny_classes(sizes, roles):
    random, y = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    columns = {
        "n": random.normal(size=(len(y), 1)),
        "b": random.integers(2, size=(len(y), 1)),
        "c": np.hstack([np.eye(width)[random.integers(width, size=len(y))] for width in (2, 3)]),
    }
    x = np.hstack([columns[role] for role in dict.fromkeys(roles)]).astype(float)
    grown = Smote("indicators", 0).adjust(TrainingPart(x, roles, y, True))
    assert np.bincount(grown.y).tolist() == [30 if size > 1 else size for size in sizes]
    np.testing.assert_array_equal(grown.x[: len(y)], x)
    assert np.isin(grown.x[:, roles.count("n") :], (0, 1)).all()
    if "c" in roles:
        assert (grown.x[:, -5:-3].sum(axis=1) == 1).all() and (grown.x[:, -3:].sum(axis=1) == 1).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("sizes", [(30, 2), (30, 20, 1), (30, 0, 20)])
def test_calibration_gives_probabilities_for_tiny_and_absent_classes(sizes, method):
    y = np.repeat(np.arange(len(sizes)), sizes)
    x = (3 * y + np.random.default_rng(0).normal(size=len(y)))[:, None]
    model = Calibration(method, 0).fit(TrainingPart(x, "n", y, True), [], LinearSVC())
    assert model.classes_.tolist() == np.flatnonzero(sizes).tolist()
    np.testing.assert_allclose(model.predict_proba(x).sum(axis=1), 1)
    assert (model.predict(x) == y).mean() > 0.8


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_calibration_fails_with_the_reason_if_one_of_two_classes_is_never_scored():
    y = np.repeat([0, 1], [30, 1])
    with pytest.raises(ValueError, match="rows all lie in one of its five folds"):
        Calibration("sigmoid", 0).fit(TrainingPart(3.0 * y[:, None], "n", y, True), [], LinearSVC())


def test_the_parts_of_a_date_are_the_calendars():
    edges = pd.to_datetime(
        ["1969-12-31 23:59:59.5", "2024-02-29", "0001-01-01", "9999-12-31 23:00", None], format="ISO8601"
    )
    drawn = np.random.default_rng(0).integers(-(2**33), 2**33, 500).astype("datetime64[s]")
    dates = pd.DatetimeIndex(np.concatenate([edges.to_numpy(), drawn]))
    seconds = (dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    expected = np.column_stack([dates.year, dates.month, dates.day_of_week, dates.hour])
    np.testing.assert_array_equal(make_date_parts().fit_transform(seconds[:, None]), expected)


def test_text_has_no_more_components_than_there_are_different_texts():
    texts = ["a b c", "d e f", "f e d", "g"] * 5
    assert ReducedTfidf(20, 5, 0).adapt(None, texts).fit_transform(texts).shape == (20, 3)


def test_words_are_found_with_or_without_spaces():
    assert make_tfidf(9).build_analyzer()("5 Étoiles, 很好ok") == ["5", "étoiles", "很", "好", "ok"]


@pytest.mark.parametrize("text", ["दिल दाल अच्छा", "খুব ভালো", "மிகவும் நல்லது", "مُمْتَاز جِدًّا", "tre\u0300s bien"])
def test_a_word_keeps_its_marks(text):
    assert make_tfidf(9).build_analyzer()(f"{text}।") == text.split()


@pytest.mark.parametrize("texts", [["", ""], ["?!", "..."], ["a b", "c"]])
def test_texts_with_few_words_or_none_give_a_dense_matrix(texts):
    x = ReducedTfidf(20, 5, 0).adapt(None, texts).fit(texts).transform(["new", *texts])
    assert isinstance(x, np.ndarray)
    assert x.any(axis=1).tolist() == [False, True, True]
