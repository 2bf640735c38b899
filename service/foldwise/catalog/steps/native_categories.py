"""Tells a learner with its own way with categories which of the prepared columns hold their codes."""

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Settings
from foldwise.catalog.preprocessor import OWN_STEPS, Preprocessor
from foldwise.catalog.roles import Role


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    native = learner.native_categories
    if native is None or settings["preprocess.encode"] != "native":
        return None
    args = {"argument": native.argument, "as_types": native.as_types}
    words = "those codes given to the learner as categories"
    return Estimator(f"{OWN_STEPS}.encoding.NativeCategories", args, words=words)


STEP = Preprocessor("native_categories", 32, None, _make, needs=Role.CATEGORY, follows=("encode",))
