"""Each metric equals sklearn.metrics on random answers, with ties, absent classes and certain mistakes."""

import numpy as np
import pytest

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.tasks import Classification
from tests.oracle.comparison import close, plain_conditions
from tests.oracle.scores import OF_NUMBERS, Answers, metrics_for, score


def random_answers(random):
    classes, rows = random.choice([2, 2, 3, 11]), random.choice([1, 2, 3, 8, 60])
    actual, predicted = (random.choice(classes, rows, p=random.dirichlet([0.5] * classes)) for _ in range(2))
    predicted = np.where(random.random(rows) < random.choice([0, 0.6, 1]), actual, predicted)
    if random.random() < 0.3:
        return Answers(actual, predicted, random.normal(size=(rows, classes)).round(1), False)
    votes = random.choice([1, 4, 1000])
    return Answers(actual, predicted, random.multinomial(votes, [1 / classes] * classes, rows) / votes, True)


def test_the_oracle_knows_every_metric():
    """But for `cost`, which scikit-learn lacks and test_decisions.py covers."""
    assert {*metrics_for(positive=1), "cost", *OF_NUMBERS} == set(METRICS)


@pytest.mark.parametrize("seed", range(4))
def test_every_metric_equals_scikit_learn(seed):
    random = np.random.default_rng(seed)
    with plain_conditions():
        for _ in range(35):
            answers = random_answers(random)
            classes = [str(code) for code in range(answers.scores.shape[1])]
            positive = int(random.integers(2)) if len(classes) == 2 else None
            names = metrics_for(positive)
            task = Classification(classes=classes, positive=positive)
            scorer = task.scorer(names, "probability" if answers.are_probabilities else "decision")
            found = scorer.score(answers.actual, answers.predicted, answers.scores)
            expected = {name: score(name, answers, positive) for name in names}
            assert {name: found.values.get(name) for name in names} == close(expected), answers
            assert all(found.undefined.values())
