"""Small seeded tables with what makes tools disagree."""

import numpy as np
import pandas as pd


def mixed(rows=90, classes=2, seed=0):
    """Numbers, a 0/1 column between them, categories, and gaps in each."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    frame = pd.DataFrame(
        {
            "colour": np.array(["red", "green", "blue", "Violet"])[(y + random.integers(3, size=rows)) % 4],
            "size": (y + random.normal(size=rows)).round(3),
            "flag": (random.random(rows) < 0.3 + 0.1 * y).astype(float),
            "weight": (50 * random.lognormal(0.3 * y)).round(1),
            "noise": random.normal(size=rows).round(3),
        }
    )
    for name in ("colour", "size", "flag"):
        frame.loc[random.random(rows) < 0.1, name] = np.nan
    return frame.assign(target=np.array(["ant", "bee", "cat", "dog"])[y])


def tied(rows=120, classes=2, seed=0, columns=3):
    """Few values in each column, so that most distances tie."""
    random = np.random.default_rng(seed)
    x = random.integers(1, 5, size=(rows, columns))
    y = (x[:, 0] + x[:, 1] // 2 + random.integers(3, size=rows)) * classes // 9
    return pd.DataFrame(x, columns=[f"x{at}" for at in range(columns)]).assign(target=y)


def priced(rows=90, seed=0):
    """The features of `mixed`, and a positive, skewed number as the target."""
    frame, random = mixed(rows, 3, seed), np.random.default_rng([seed, 1])
    level = frame["target"].map({"ant": 2.0, "bee": 2.5, "cat": 3.0})
    return frame.assign(target=np.exp(level + 0.2 * frame["noise"] + random.normal(0, 0.2, rows)).round(2))


def with_weights(frame, seed=0):
    """Adds the column `w`: fractions, whole numbers and a few zeros."""
    random = np.random.default_rng([seed, 2])
    weights = random.choice([0, 0.25, 1, 1, 2, 3.7], len(frame), p=[0.05, 0.2, 0.25, 0.2, 0.15, 0.15])
    return frame.assign(w=weights)
