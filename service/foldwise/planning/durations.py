"""Estimates how long a model's fits take, from the catalog's estimate of one fit."""

from dataclasses import dataclass, replace

from foldwise.catalog.durations import FitSize
from foldwise.catalog.limits import Settings
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.widths import encoded_widths
from foldwise.planning.models import ModelPlan
from foldwise.planning.splits import SplitPlan
from foldwise.spec.splits import LeaveOneOut

_FITS_OF_A_CALIBRATION = 5  # Five on four fifths of the rows, and one on all.


@dataclass(frozen=True)
class Workload:
    """The folds that each model is fitted on under one split of a dataset."""

    size: FitSize  # Of the mean fold.
    folds: int
    inner_folds: int = 0  # Over all outer folds.

    @classmethod
    def of_split(cls, split: SplitPlan, train_scores: bool) -> "Workload":
        train, test = (
            float(counts.sum()) / len(split.folds) for counts in (split.train_counts, split.test_counts)
        )
        scores_training = train_scores and not isinstance(split.rule, LeaveOneOut)
        size = measure_fit(split.dataset.rows, train, test + train * scores_training)
        return cls(size, len(split.folds), sum(split.inner.counts) if split.inner else 0)

    def estimate_seconds(self, model: ModelPlan, share: float = 1) -> float:
        """Estimate a model's seconds on one core, with its search, if only `share` of the rows were used."""
        learner = model.config.learner
        if learner is None or not learner.reads_features:
            return 0
        size = replace(
            self.size, rows=self.size.rows * share, predicted_rows=self.size.predicted_rows * share
        )
        free = learner.shares if learner.bundled else ()
        # The candidates of one bundle take as long as the largest of them.
        bundles: dict[str, float] = {}
        for tuned in model.tuned_values:
            settings = model.config.settings | tuned
            bundle = repr([value for name, value in tuned.items() if name not in free])
            seconds = learner.estimate_seconds(_reduce_columns(size, settings), settings)
            seconds *= _FITS_OF_A_CALIBRATION if settings.get("calibrate") else 1
            bundles[bundle] = max(seconds, bundles.get(bundle, 0))
        searched = self.inner_folds if model.config.needs_search else 0
        if model.search == "halving":
            # The halves add up to about two passes over the candidates.
            searched = min(searched, 2 * self.folds)
        return sum(bundles.values()) * (searched + self.folds / len(bundles))


def measure_fit(rows: Rows, training: float, predicted: float) -> FitSize:
    return FitSize(training, sum(encoded_widths(rows)), len(rows.classes), predicted)


def _reduce_columns(size: FitSize, settings: Settings) -> FitSize:
    kept = settings["preprocess.pca"] or settings["preprocess.select"]
    return replace(size, columns=min(size.columns, kept)) if kept else size
