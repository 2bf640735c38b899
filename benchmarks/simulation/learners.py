"""Learners that fit all folds at once, so that thousands of experiments take seconds.

Each takes the features, one-hot classes, a folds × rows mask of the training parts, the rows to predict and
the fold of each; and gives class probabilities.
"""

import numpy as np
from scipy.special import softmax

_NEIGHBOURS = 3


def _centres(x, members, trained):
    sizes = trained @ members
    sums = trained @ (members[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    return sums.reshape(*sizes.shape, -1) / np.maximum(sizes, 1)[:, :, None], sizes


def _by_distance(squares, sizes):
    return softmax(np.log(sizes + 1e-12) - squares / 2, axis=1)


def linear(x, members, trained, asked, fold):
    """The nearest class centre, with the training part's class shares as a prior."""
    centres, sizes = _centres(x, members, trained)
    return _by_distance(((asked[:, None] - centres[fold]) ** 2).sum(axis=2), sizes[fold])


def one_column(x, members, trained, asked, fold):
    """Unstable, like a stump: it uses only the column that looks best, which one row can change."""
    centres, sizes = _centres(x, members, trained)
    best = centres.var(axis=1).argmax(axis=1)[fold]
    squares = (asked[np.arange(len(asked)), best][:, None] - centres[fold, :, best]) ** 2
    return _by_distance(squares, sizes[fold])


def neighbours(x, members, trained, asked, fold):
    """Fits the noise, like a deep tree."""
    distances = np.where((trained > 0)[fold], (x**2).sum(axis=1) - 2 * asked @ x.T, np.inf)
    votes, lines = np.zeros((len(asked), members.shape[1])), np.arange(len(asked))
    for _ in range(_NEIGHBOURS):
        nearest = distances.argmin(axis=1)
        votes += members[nearest]
        distances[lines, nearest] = np.inf
    return votes / _NEIGHBOURS


def baseline(x, members, trained, asked, fold):
    sizes = (trained @ members)[fold]
    return sizes / sizes.sum(axis=1, keepdims=True)


LEARNERS = {"linear": linear, "one column": one_column, "neighbours": neighbours}
