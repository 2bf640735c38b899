"""Which targets a learner cannot resolve, so that it must learn them standardised."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats
from foldwise.catalog.limits import Settings

# The boosters keep a target in 32 bits, and scikit-learn's trees subtract sums of its squares.
_LEAST_SPREAD_OVER_MEAN = 1e-4
_MOST_SPREAD = 1e15
_LOG_LINKS = ("poisson", "tweedie")


@dataclass(frozen=True)
class TargetPrecision:
    least_spread: float  # Below this standard deviation, the learner's fixed tolerances stop its splits.
    in_target_units: tuple[str, ...]  # The parameters whose meaning a standardised target would change.
    predicts_in_32_bits: bool = False  # Too few to add a large mean back in.

    def is_exceeded_by(self, y: Floats) -> bool:
        least = max(self.least_spread, _LEAST_SPREAD_OVER_MEAN * abs(np.mean(y)))
        return not least <= np.std(y) <= _MOST_SPREAD

    def needs_own_units(self, settings: Settings) -> bool:
        """Whether one candidate's settings rule a standardised target out."""
        is_counting = settings.get("objective", "").endswith(_LOG_LINKS)
        return is_counting or any(settings.get(name) for name in self.in_target_units)
