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
