"""The situations that are simulated, and the data of each."""

from dataclasses import dataclass

import numpy as np

from foldwise.spec.splits import Holdout, KFold, LeaveOneOut, TimeSeries

# The features come in three blocks of this width. The first two are equally useful.
BLOCK = 4

CLASSES = {
    "two": (0.5, 0.5),
    "two, 10% rare": (0.9, 0.1),
    "two, 2% rare": (0.98, 0.02),
    "three": (1 / 3,) * 3,
    "four, 5% rare": (0.5, 0.3, 0.15, 0.05),
}
SPLITS = {
    "holdout": Holdout(),
    "holdout × 10": Holdout(repeats=10),
    "10-fold": KFold(),
    "5-fold": KFold(folds=5),
    "2-fold": KFold(folds=2),
    "5-fold × 5": KFold(folds=5, repeats=5),
    "10-fold × 3": KFold(repeats=3),
    "leave one out": LeaveOneOut(),
    "time series": TimeSeries(),
}
# The distance between two classes' centres within one block, in standard deviations.
SIGNALS = {"none": 0.0, "faint": 0.4, "weak": 1.0, "fair": 2.0, "strong": 3.5}


@dataclass(frozen=True)
class Scenario:
    split: str
    rows: int
    classes: str
    signal: str
    learner: str
    groups: int = 0
    one_class_a_group: bool = False

    def draw(self, random, rows=None):
        """Features, classes and groups. Drawn again until every class has two rows."""
        shares, rows = CLASSES[self.classes], rows or self.rows
        groups = np.arange(rows) // (self.rows // self.groups) if self.groups else np.arange(rows)
        owner = groups if self.one_class_a_group else np.arange(rows)
        while True:
            y = random.choice(len(shares), size=rows, p=shares)[owner]
            if np.bincount(y, minlength=len(shares)).min() >= 2:
                break
        centres = np.tile(np.eye(len(shares), BLOCK), 3) * SIGNALS[self.signal] / np.sqrt(2)
        centres[:, 2 * BLOCK :] *= 2
        noise = random.standard_normal((rows, 3 * BLOCK))
        if self.groups:
            noise = (noise + random.standard_normal(noise.shape)[groups]) / np.sqrt(2)
        return centres[y] + noise, y, groups if self.groups else None


SCENARIOS = [
    Scenario("holdout", 30, "two", "fair", "linear"),
    Scenario("holdout", 100, "two", "weak", "one column"),
    Scenario("holdout", 100, "two, 10% rare", "fair", "neighbours"),
    Scenario("holdout", 300, "two", "none", "neighbours"),
    Scenario("holdout", 300, "four, 5% rare", "fair", "linear"),
    Scenario("holdout", 1000, "two, 2% rare", "fair", "linear"),
    Scenario("holdout", 1000, "three", "fair", "neighbours"),
    Scenario("holdout", 1000, "two", "faint", "one column"),
    Scenario("holdout", 200, "two", "fair", "linear", groups=20),
    Scenario("holdout", 200, "two", "fair", "neighbours", groups=40, one_class_a_group=True),
    Scenario("holdout × 10", 100, "two", "weak", "neighbours"),
    Scenario("2-fold", 40, "two", "weak", "neighbours"),
    Scenario("5-fold", 200, "four, 5% rare", "fair", "neighbours"),
    Scenario("5-fold", 200, "two", "weak", "neighbours", groups=20),
    Scenario("5-fold", 200, "two", "fair", "linear", groups=20, one_class_a_group=True),
    Scenario("10-fold", 30, "two", "none", "one column"),
    Scenario("10-fold", 100, "two", "none", "neighbours"),
    Scenario("10-fold", 100, "three", "weak", "one column"),
    Scenario("10-fold", 100, "two", "strong", "linear"),
    Scenario("10-fold", 200, "two, 10% rare", "weak", "linear"),
    Scenario("10-fold", 300, "two", "faint", "one column"),
    Scenario("10-fold", 1000, "two", "none", "linear"),
    Scenario("10-fold", 1000, "two, 2% rare", "fair", "linear"),
    Scenario("10-fold", 1000, "two", "faint", "linear"),
    Scenario("5-fold × 5", 60, "two", "none", "linear"),
    Scenario("5-fold × 5", 200, "four, 5% rare", "fair", "neighbours"),
    Scenario("10-fold × 3", 100, "four, 5% rare", "fair", "linear"),
    Scenario("10-fold × 3", 100, "four, 5% rare", "weak", "one column"),
    Scenario("10-fold", 60, "two, 10% rare", "fair", "one column"),
    Scenario("time series", 300, "two", "weak", "linear"),
    Scenario("leave one out", 30, "two", "none", "linear"),
    Scenario("leave one out", 60, "two", "none", "one column"),
    Scenario("leave one out", 100, "three", "weak", "neighbours"),
    Scenario("leave one out", 100, "two, 10% rare", "fair", "linear"),
    Scenario("leave one out", 100, "two", "weak", "one column"),
    Scenario("leave one out", 1000, "two", "weak", "linear"),
    Scenario("leave one out", 200, "two", "fair", "neighbours", groups=20, one_class_a_group=True),
    Scenario("leave one out", 200, "two", "weak", "one column", groups=40, one_class_a_group=True),
]
