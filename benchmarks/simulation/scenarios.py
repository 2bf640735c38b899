"""The situations that are simulated, and the data of each."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

# Each model sees its own columns. Those of the twins are equally useful; a last model's are better.
TWINS, COLUMNS = 5, 4
# The last model's classes lie this much further apart, over the root of the independent rows.
LEAD = 13


@dataclass(frozen=True)
class Scenario:
    split: str
    rows: int
    learner: str
    signal: float  # The distance between two classes' centres, in standard deviations.
    classes: int = 2
    rare: bool = False  # The last class has 5% of the rows, or about 22 if that is more; at most 22%.
    alike: bool = False  # The twins share their useful columns.
    group: int = 1  # Rows in a group. They share half of their noise.
    pure: bool = False  # They share their class too.
    memory: float = 0.0  # The correlation of a row's noise, and of its class, with the row before.
    effort: float = 1.0  # The share of --runs that it gets.

    def __str__(self):
        notes = {
            f"{self.classes} classes": self.classes > 2,
            "rare class": self.rare,
            "near-identical models": self.alike,
            f"{'pure ' * self.pure}groups of {self.group}": self.group > 1,
            f"autocorrelation {self.memory}": self.memory,
        }
        parts = [self.split, f"{self.rows} rows", self.learner, f"signal {self.signal}"]
        return ", ".join(parts + [note for note, holds in notes.items() if holds])

    def draw(self, random, rows, models=TWINS + 1):
        """Features, as models × rows × columns, and classes."""
        y, group = self._draw_classes(random, rows), np.arange(rows) // self.group
        x = random.standard_normal((models, rows, COLUMNS))
        if self.group > 1:
            x = (x + random.standard_normal(x.shape)[:, group]) / np.sqrt(2)
        if self.memory:
            x = signal.lfilter([np.sqrt(1 - self.memory**2)], [1, -self.memory], x, axis=1)
        if self.alike:
            x[1:TWINS, :, :2] = x[0, :, :2]
        distance = self.signal + (np.arange(models) == TWINS) * LEAD / np.sqrt(self.rows / self.group)
        # The centres lie on a circle in the first two columns, neighbours one distance apart.
        angle = np.pi / 4 + 2 * np.pi * y / self.classes
        centres = np.column_stack([np.cos(angle), np.sin(angle)]) / (2 * np.sin(np.pi / self.classes))
        x[:, :, :2] += distance[:, None, None] * centres
        return x, y

    def _draw_classes(self, random, rows):
        last = np.clip(22 / self.rows, 0.05, 0.22) if self.rare else 1 / self.classes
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

# Power is averaged over these.
CORE = [
    Scenario("10-fold", rows, **kind, effort=effort)
    for rows, effort in ((100, 1), (300, 1), (1000, 0.5), (5000, 0.25))
    for kind in _KINDS
]
_FURTHER = [
    Scenario("10-fold", 150, "tree", 1.5, effort=0.5),
    Scenario("10-fold", 200, "tuned", 1.0),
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
SCENARIOS = [
    *CORE,
    *(Scenario("10-fold", 40, **kind) for kind in (_WEAK, _NOISE, _COLUMN, _NEIGHBOURS)),
    *(replace(scenario, effort=scenario.effort / 2) for scenario in _FURTHER),
]
