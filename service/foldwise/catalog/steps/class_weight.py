"""Turns a `class_weight` by label into weights of rows, which mean the same to every learner."""

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Settings
from foldwise.catalog.preprocessor import OWN_STEPS, Preprocessor
from foldwise.refusal import quote


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    """`make_pipeline` has written out the weight of every class, in their order."""
    if not isinstance(weights := settings.get("class_weight"), dict):
        return None
    named = ", ".join(f"{weight:g} for {quote(label)}" for label, weight in weights.items() if weight != 1)
    words = f"rows weighted by class ({named or 'all alike'})"
    return Estimator(f"{OWN_STEPS}.balancing.ClassWeights", {"by_class": [*weights.values()]}, words=words)


STEP = Preprocessor("class_weight", 36, None, _make, follows=("class_weight",))
