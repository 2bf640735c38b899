"""What row weights mean for the amount of evidence."""

from foldwise.arrays import Floats


def count_effective_rows(weights: Floats) -> float:
    """Give the number of equal rows whose mean would be as precise (Kish, 1965)."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))
