"""Whether a model is shown to do better than guessing, which the baseline alone cannot tell.

Guessing at random beats the baseline's macro-F1. And a model that has learnt only noise owes its score to the
one sample that all its folds share, so its folds agree far more than new samples would.
"""

import numpy as np

from foldwise.analysis.design import Design
from foldwise.analysis.inference import Z
from foldwise.catalog.metrics import recall
from foldwise.results.leaderboard import Entry


def beats_chance(design: Design, entry: Entry, needs: str) -> bool:
    """By balanced accuracy for a metric of counts, and by ROC AUC for one of ranking. Others ask no such proof."""
    present = design.tested > 0
    # Rows that several fits have trained on count half.
    rows = design.tested[present] / design.clustering / (1 if design.kind == "holdout" else 2)
    if len(rows) < 2:
        return True
    if needs == "counts":
        found, flagged = (
            recall(entry.counts)[0, present],
            entry.counts.predicted[0, present] / entry.counts.rows,
        )
        variance = np.maximum(found * (1 - found), flagged * (1 - flagged)) / rows
        return bool(found.sum() - 1 > Z * np.sqrt(variance.sum()))
    if needs == "ranking" and (auc := entry.value("roc_auc")) is not None:
        # Of a mean of Mann and Whitney's statistics, of which one is given by the others.
        variance = (1 / rows + 1 / (rows.sum() - rows)) / 12
        return bool(auc - 1 / 2 > Z * np.sqrt(variance.mean() / (len(rows) - 1)))
    return True
