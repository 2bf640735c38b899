"""Scales the numbers that target and ordinal encoding give, as `scale` does the others."""

from dataclasses import replace

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Settings
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.steps.scale import make_scaler


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    scaler = make_scaler(settings, learner, seed)
    if scaler is None or settings["preprocess.encode"] not in ("target", "ordinal"):
        return None
    return replace(scaler, words=f"{scaler.path.rpartition('.')[2]} on the encoded categories")


STEP = Preprocessor("scale_encoded", 31, None, _make, Role.CATEGORY, follows=("encode", "scale"))
