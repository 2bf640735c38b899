"""Learners that make all the fits of an experiment at once.

Each takes one model's features, the target, the weight of each row in each fit (0 if it is not a training row), the
rows to predict and the fit that predicts each. It gives their probabilities, or in a regression their numbers.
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
    train = train > 0
    inner = train.cumsum(axis=1) % 3 > 0
    centres, prior = _find_centres(x, y, train & inner)
    tried = centres * candidates[:, None, None]
    scores = tried @ x.T + (prior - (tried**2).sum(axis=3) / 2)[..., None]
    right = (scores[:, :, y, np.arange(len(y))] == scores.max(axis=2)) & train & ~inner
    centres, prior = _find_centres(x, y, train)
    return _predict_nearest(centres * candidates[right.sum(axis=2).argmax(axis=0), None], prior, asked, fit)


def _find_neighbours(x, train, asked, fit):
    """Give the rows near each asked one, and a mask of the three nearest that its fit was trained on."""
    train = train > 0
    # Enough that three of them all but surely are training rows.
    searched = 9 if train.mean() > 0.85 else 30
    _, first, row = np.unique(asked[:, 0], return_index=True, return_inverse=True)
    near = spatial.KDTree(x).query(asked[first], searched)[1][row]
    usable = train[fit[:, None], near]
    return near, usable & (usable.cumsum(axis=1) <= 3)


def neighbours(x, y, train, asked, fit):
    """The votes of the three nearest training rows, so scores tie."""
    near, votes = _find_neighbours(x, train, asked, fit)
    return np.column_stack([(votes & (y[near] == code)).sum(axis=1) for code in range(y.max() + 1)]) / 3


def tree(x, y, train, asked, fit):
    """scikit-learn's tree, grown in full."""
    x, asked, scores = x.astype(np.float32), asked.astype(np.float32), np.zeros((len(asked), y.max() + 1))
    model = DecisionTreeClassifier(random_state=np.random.RandomState(0))
    with config_context(skip_parameter_validation=True):
        for number in np.unique(fit):
            model.fit(x, y, sample_weight=train[number], check_input=False)
            scores[fit == number] = model.predict_proba(asked[fit == number], check_input=False)
    return scores


def _sum_products(x, y, train):
    """Each fit's means of the columns and the target, and the sums of their centred products."""
    table = np.column_stack([x, y])
    totals = train.sum(axis=1)
    means = train @ table / totals[:, None]
    products = train @ (table[:, :, None] * table[:, None]).reshape(len(y), -1)
    return means, products.reshape(-1, COLUMNS + 1, COLUMNS + 1) - np.einsum(
        "f,fi,fj->fij", totals, means, means
    )


def _predict_linear(means, slopes, asked, fit):
    offsets = means[:, -1] - (means[:, :-1] * slopes).sum(axis=1)
    return np.einsum("nd,nd->n", slopes[fit], asked) + offsets[fit]


def ridge(x, y, train, asked, fit):
    """Ridge regression: stable."""
    means, products = _sum_products(x, y, train)
    slopes = np.linalg.solve(products[:, :-1, :-1] + np.eye(COLUMNS), products[:, :-1, -1:])[..., 0]
    return _predict_linear(means, slopes, asked, fit)


def line(x, y, train, asked, fit):
    """Least squares on the one column that looks best: unstable, since two are equally good."""
    means, products = _sum_products(x, y, train)
    slopes = products[:, :-1, -1] / np.einsum("fii->fi", products)[:, :-1]
    best = np.eye(COLUMNS)[(slopes * products[:, :-1, -1]).argmax(axis=1)]
    return _predict_linear(means, slopes * best, asked, fit)


def mean_of_neighbours(x, y, train, asked, fit):
    """The mean of the three nearest training rows. On counts, its errors tie."""
    near, used = _find_neighbours(x, train, asked, fit)
    return (y[near] * used).sum(axis=1) / 3


LEARNERS = {
    learner.__name__.replace("_", " "): learner
    for learner in (centre, column, tuned, neighbours, tree, ridge, line, mean_of_neighbours)
}
