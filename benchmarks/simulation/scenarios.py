"""The situations that are simulated, and the data of each."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

# Each model sees its own columns. Those of the twins are equally useful; a last model's are better.
TWINS, COLUMNS = 5, 4
# The last model's classes lie this much further apart, over the root of the independent rows.
LEAD = 13

# A regression's target, from its standard normal part that the features can tell. All are positive, for MAPE.
_TARGETS = {
    "normal": lambda random, told: 10 + told + 0.7 * random.standard_normal(len(told)),
    "heavy-tailed": lambda random, told: np.maximum(
        10 + told + 0.7 * random.standard_t(3, len(told)) / 3**0.5, 1
    ),
    "skewed": lambda random, told: np.exp(0.5 * told + 0.5 * random.standard_normal(len(told))),
    "Poisson": lambda random, told: 1.0 + random.poisson(np.exp(0.5 * told)),
}
_WEIGHTS = {
    # They leave 37% of the rows' worth, as in a survey.
    "lognormal": lambda random, y: random.lognormal(0, 1, len(y)),
    # As after sampling by the target: rows of the first class, or above the median, stand for five.
    "sampling": lambda random, y: 1.0 + 4 * (y == 0 if y.dtype.kind == "i" else y > np.median(y)),
}


@dataclass(frozen=True)
class Scenario:
    split: str
    rows: int
    learner: str
    signal: float  # The distance between two classes' centres, in standard deviations.
    classes: int = 2  # 0 for a regression, whose `signal` is the slope of the features on what they can tell.
    noise: str = ""  # Of a regression: a key of _TARGETS.
    weights: str = ""  # A key of _WEIGHTS.
    rare: bool = False  # The last class has 5% of the rows, or about 22 if that is more; at most 22%.
    share: float = 0.0  # Or it has this share of them.
    alike: bool = False  # The twins share their useful columns.
    group: int = 1  # Rows in a group. They share half of their noise.
    pure: bool = False  # They share their class too, or what the features can tell of their number.
    memory: float = 0.0  # The correlation of a row's noise, and of its class, with the row before.
    effort: float = 1.0  # The share of --runs that it gets.

    def __str__(self):
        notes = {
            f"{self.classes} classes": self.classes > 2,
            f"{self.noise} noise": self.noise,
            f"{self.weights} weights": self.weights,
            "rare class": self.rare,
            f"a class of {self.share:.0%}": self.share,
            "near-identical models": self.alike,
            f"{'pure ' * self.pure}groups of {self.group}": self.group > 1,
            f"autocorrelation {self.memory}": self.memory,
        }
        parts = [self.split, f"{self.rows} rows", self.learner, f"signal {self.signal}"]
        return ", ".join(parts + [note for note, holds in notes.items() if holds])

    def draw(self, random, rows, models=TWINS + 1):
        """Features, as models × rows × columns, the target, and the weights."""
        y = self._draw_classes(random, rows) if self.classes else self._draw_told(random, rows)
        group = np.arange(rows) // self.group
        x = random.standard_normal((models, rows, COLUMNS))
        if self.group > 1:
            x = (x + random.standard_normal(x.shape)[:, group]) / np.sqrt(2)
        if self.memory:
            x = signal.lfilter([np.sqrt(1 - self.memory**2)], [1, -self.memory], x, axis=1)
        if self.alike:
            x[1:TWINS, :, :2] = x[0, :, :2]
        distance = self.signal + (np.arange(models) == TWINS) * LEAD / np.sqrt(self.rows / self.group)
        if self.classes:
            # The centres lie on a circle in the first two columns, neighbours one distance apart.
            angle = np.pi / 4 + 2 * np.pi * y / self.classes
            centres = np.column_stack([np.cos(angle), np.sin(angle)]) / (2 * np.sin(np.pi / self.classes))
        else:
            centres, y = y[:, None] / np.sqrt(2), _TARGETS[self.noise](random, y)
        x[:, :, :2] += distance[:, None, None] * centres
        return x, y, _WEIGHTS[self.weights](random, y) if self.weights else np.ones(rows)

    def _draw_told(self, random, rows):
        told = random.standard_normal(rows)
        if self.memory:
            return signal.lfilter([np.sqrt(1 - self.memory**2)], [1, -self.memory], told)
        return told[np.arange(rows) // self.group] if self.pure else told

    def _draw_classes(self, random, rows):
        last = np.clip(22 / self.rows, 0.05, 0.22) if self.rare else self.share or 1 / self.classes
        shares = [(1 - last) / (self.classes - 1)] * (self.classes - 1) + [last]
        # Each row takes the class of its owner: itself, its group's first row, or the last row to change.
        owner = np.arange(rows) // self.group * self.group if self.pure else np.arange(rows)
        while True:
            keeps = random.random(rows) < self.memory
            y = random.choice(self.classes, rows, p=shares)[np.maximum.accumulate(owner * ~keeps)]
            if np.bincount(y, minlength=self.classes).min() >= (5 * self.group if self.pure else 5):
                return y


_KINDS = [
    {"learner": "centre", "signal": 1.0},
    {"learner": "centre", "signal": 3.5},
    {"learner": "centre", "signal": 0.0},
    {"learner": "centre", "signal": 1.5, "rare": True},
    {"learner": "column", "signal": 1.0},
    {"learner": "neighbours", "signal": 1.5},
    {"learner": "centre", "signal": 1.0, "alike": True},
]
_WEAK, _STRONG, _NOISE, _RARE, _COLUMN, _NEIGHBOURS, _ = _KINDS

_SIZES = ((100, 1), (300, 1), (1000, 0.5), (5000, 0.25))  # Rows, and effort.

_CLASS_CORE = [Scenario("10-fold", rows, **kind, effort=effort) for rows, effort in _SIZES for kind in _KINDS]
_FURTHER = [
    Scenario("10-fold", 150, "tree", 1.5, effort=0.5),
    Scenario("10-fold", 200, "tuned", 1.0),
    *(Scenario("10-fold", 1000, **_WEAK, share=share) for share in (0.17, 0.27)),
    Scenario("10-fold", 300, "centre", 2.0, classes=10, effort=0.5),
    Scenario("10-fold", 200, "neighbours", 2.0, classes=4, rare=True, effort=0.5),
    *(Scenario("holdout", 300, **kind) for kind in (_WEAK, _NOISE, _RARE, _COLUMN, _NEIGHBOURS)),
    Scenario("holdout", 60, **_STRONG),
    Scenario("holdout", 1000, "tree", 1.5),
    Scenario("holdout", 300, **_NEIGHBOURS, group=10, pure=True),
    *(Scenario("holdout × 10", 200, **kind, effort=0.5) for kind in (_WEAK, _RARE, _COLUMN, _NEIGHBOURS)),
    *(Scenario("leave one out", 100, **kind) for kind in (_WEAK, _NOISE, _RARE, _COLUMN, _NEIGHBOURS)),
    *(Scenario("5-fold", 300, **kind, group=10, pure=True) for kind in (_WEAK, _NOISE, _COLUMN)),
    Scenario("5-fold", 300, **_NEIGHBOURS, group=10),
    Scenario("2-fold", 100, **_COLUMN),
    Scenario("time series", 300, **_WEAK),
    Scenario("time series", 600, **_WEAK, memory=0.8),
    Scenario("time series", 600, **_COLUMN, memory=0.8),
    Scenario("time series", 3000, **_WEAK, memory=0.95, effort=0.5),
]
_CLASSIFICATION = [
    *_CLASS_CORE,
    *(Scenario("10-fold", 40, **kind) for kind in (_WEAK, _NOISE, _COLUMN, _NEIGHBOURS)),
    *(replace(scenario, effort=scenario.effort / 2) for scenario in _FURTHER),
]


def _regress(learner, noise, strength=1.0, **more):
    return {"learner": learner, "signal": strength, "classes": 0, "noise": noise, **more}


_NORMAL, _HEAVY, _SKEWED = (_regress("ridge", noise) for noise in ("normal", "heavy-tailed", "skewed"))
_NEAREST, _UNSTABLE = _regress("mean of neighbours", "normal"), _regress("line", "normal")
_NOTHING, _COUNTS = _regress("ridge", "skewed", 0.0), _regress("mean of neighbours", "Poisson")
_REGRESSION_CORE = [
    Scenario("10-fold", rows, **kind, effort=effort)
    for rows, effort in _SIZES[:3]
    for kind in (_NORMAL, _HEAVY, _SKEWED, _NEAREST, _regress("ridge", "normal", alike=True))
]
_REGRESSION = [
    *_REGRESSION_CORE,
    *(Scenario("10-fold", 5000, **kind, effort=0.25) for kind in (_NORMAL, _HEAVY, _SKEWED)),
    *(Scenario("10-fold", 40, **kind, effort=0.5) for kind in (_NORMAL, _HEAVY, _SKEWED)),
    *(Scenario("10-fold", 200, **kind, effort=0.5) for kind in (_UNSTABLE, _NOTHING, _COUNTS)),
    *(Scenario("holdout", 300, **kind) for kind in (_NORMAL, _HEAVY, _SKEWED, _NEAREST, _UNSTABLE)),
    *(Scenario("holdout × 10", 200, **kind, effort=0.5) for kind in (_NORMAL, _SKEWED)),
    *(Scenario("leave one out", 100, **kind, effort=0.5) for kind in (_NORMAL, _HEAVY, _NEAREST, _UNSTABLE)),
    *(
        Scenario("5-fold", 300, **kind, group=10, pure=True, effort=0.5)
        for kind in (_NORMAL, _SKEWED, _NEAREST)
    ),
    *(Scenario("time series", 600, **kind, memory=0.8, effort=0.5) for kind in (_NORMAL, _SKEWED)),
]
_WEIGHTED_CORE = [
    Scenario("10-fold", 300, **kind, weights=weights, effort=0.5)
    for weights in _WEIGHTS
    for kind in (_WEAK, _STRONG, _COLUMN, _NORMAL, _HEAVY, _SKEWED)
]
_WEIGHTED = [
    *_WEIGHTED_CORE,
    *(Scenario("10-fold", 300, **kind, weights="lognormal", effort=0.5) for kind in (_NOISE, _RARE)),
    *(Scenario("10-fold", 100, **kind, weights="lognormal", effort=0.5) for kind in (_WEAK, _NORMAL)),
    *(Scenario("10-fold", 2000, **kind, weights="lognormal", effort=0.25) for kind in (_WEAK, _NORMAL)),
    *(Scenario("holdout", 300, **kind, weights="lognormal") for kind in (_WEAK, _NORMAL, _SKEWED)),
    *(
        Scenario("5-fold", 300, **kind, group=10, weights="lognormal", effort=0.5)
        for kind in (_WEAK, _NORMAL)
    ),
]

SUITES = {"classification": _CLASSIFICATION, "regression": _REGRESSION, "weights": _WEIGHTED}
# Power is averaged over those of a suite's scenarios that are among these.
CORE = [*_CLASS_CORE, *_REGRESSION_CORE, *_WEIGHTED_CORE]
