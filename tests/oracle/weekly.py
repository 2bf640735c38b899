"""A seeded table with wide categories, dates, prose, groups and a rare class."""

import numpy as np
import pandas as pd

from tests.oracle.tables import mixed

_WORDS = [
    f"{start}{end}"
    for start in "bcdfghjklmnprstv"
    for end in ("an", "ell", "ick", "op", "ust", "ine", "ow", "ash", "ent")
]


def make_reviews(is_happy, random):
    """Sentences of which one word mostly tells whether the writer is happy."""
    says_happy = is_happy ^ (random.random(len(is_happy)) < 0.15)
    verdicts = (random.choice(["great", "lovely"] if happy else ["awful", "poor"]) for happy in says_happy)
    return [f"It was {verdict} and {' '.join(random.choice(_WORDS, 9))}." for verdict in verdicts]


def weekly(rows=150, classes=2, seed=0, is_numeric=False):
    """`mixed` with uneven classes, and with `shop`, `signed`, `review`, `customer` and `day`."""
    random = np.random.default_rng([seed, 3])
    frame = mixed(3 * rows, classes, seed)
    frame = frame[(frame["target"] == "ant") | (random.random(len(frame)) < 0.45)][:rows].reset_index(
        drop=True
    )
    codes = np.unique(frame["target"], return_inverse=True)[1]
    # Some are before 1970.
    signed = pd.Timestamp("1968-01-01") + pd.to_timedelta(
        random.integers(0, 2 * 10**8, rows) + 5 * 10**7 * codes, "s"
    )
    frame = frame.assign(
        shop=[f"s{code}" for code in random.geometric(0.15, rows) + 3 * codes],
        signed=signed.where(random.random(rows) > 0.1),
        review=pd.Series(make_reviews(codes == 0, random)).where(random.random(rows) > 0.1),
        customer=[f"c{code}" for code in random.integers(rows // 3, size=rows)],
        day=random.integers(rows // 2, size=rows),
    )
    return frame.assign(target=(10 + 4 * codes + random.poisson(6, rows))) if is_numeric else frame
