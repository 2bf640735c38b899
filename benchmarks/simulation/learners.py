"""Learners that make all the fits of an experiment at once.

Each takes one model's features, the classes, the training rows of each fit as a mask, the rows to predict and
the fit that predicts each. It gives their probabilities.
"""

import numpy as np
from scipy import spatial, special
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from benchmarks.simulation.scenarios import COLUMNS


def _find_centres(x, y, train):
    """Fits × classes × columns, and the log of each class's rows."""
    member = np.eye(y.max() + 1)[y]
    sizes = train @ member + 1e-9
    sums = train @ (member[:, :, None] * x[:, None]).reshape(len(y), -1)
    return sums.reshape(*sizes.shape, -1) / sizes[..., None], np.log(sizes)


def _predict_nearest(centres, prior, asked, fit):
    offset = prior - (centres**2).sum(axis=2) / 2
    return special.softmax(np.einsum("nkd,nd->kn", centres[fit], asked, order="C") + offset[fit].T, axis=0).T


def centre(x, y, train, asked, fit):
    """The nearest class centre: linear and stable."""
    return _predict_nearest(*_find_centres(x, y, train), asked, fit)


def column(x, y, train, asked, fit):
    """The same on the one column that looks best: unstable, since two are equally good."""
    centres, prior = _find_centres(x, y, train)
    best = np.eye(COLUMNS)[centres.var(axis=1).argmax(axis=1)]
    return _predict_nearest(centres * best[:, None], prior, asked, fit)


def tuned(x, y, train, asked, fit):
    """The nearest centre on the set of columns that is most accurate on an inner holdout."""
    candidates = np.array(
        [[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 1], [0, 1, 1, 1], [1, 1, 1, 1]]
    )
    inner = train.cumsum(axis=1) % 3 > 0
    centres, prior = _find_centres(x, y, train & inner)
    tried = centres * candidates[:, None, None]
    scores = tried @ x.T + (prior - (tried**2).sum(axis=3) / 2)[..., None]
    right = (scores[:, :, y, np.arange(len(y))] == scores.max(axis=2)) & train & ~inner
    centres, prior = _find_centres(x, y, train)
    return _predict_nearest(centres * candidates[right.sum(axis=2).argmax(axis=0), None], prior, asked, fit)


def neighbours(x, y, train, asked, fit):
    """The votes of the three nearest training rows, so scores tie."""
    # Enough that three of them all but surely are training rows.
    searched = 9 if train.mean() > 0.85 else 30
    _, first, row = np.unique(asked[:, 0], return_index=True, return_inverse=True)
    near = spatial.KDTree(x).query(asked[first], searched)[1][row]
    usable = train[fit[:, None], near]
    votes = usable & (usable.cumsum(axis=1) <= 3)
    return np.column_stack([(votes & (y[near] == code)).sum(axis=1) for code in range(y.max() + 1)]) / 3


def tree(x, y, train, asked, fit):
    """scikit-learn's tree, grown in full."""
    x, asked, scores = x.astype(np.float32), asked.astype(np.float32), np.zeros((len(asked), y.max() + 1))
    model = DecisionTreeClassifier(random_state=np.random.RandomState(0))
    with config_context(skip_parameter_validation=True):
        for number in np.unique(fit):
            model.fit(x, y, sample_weight=train[number].astype(float), check_input=False)
            scores[fit == number] = model.predict_proba(asked[fit == number], check_input=False)
    return scores


LEARNERS = {learner.__name__: learner for learner in (centre, column, tuned, neighbours, tree)}
