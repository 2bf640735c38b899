"""Brings numeric columns to one scale. Columns of 0 and 1 stay as they are."""

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Settings
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.values import Parameter, one_of

_SCALERS = {"standard": "StandardScaler", "minmax": "MinMaxScaler", "robust": "RobustScaler"}


def make_scaler(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    if (scale := settings["preprocess.scale"]) == "none":
        return None
    # A test row below the training range would come out negative.
    args = {"clip": True} if learner.needs_non_negative and scale == "minmax" else {}
    return Estimator(f"sklearn.preprocessing.{_SCALERS[scale]}", args)


STEP = Preprocessor(
    "scale", 20, Parameter(one_of(*_SCALERS, "none"), "standard"), make_scaler, Role.NUMBER + Role.DATE
)
