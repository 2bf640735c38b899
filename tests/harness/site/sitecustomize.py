"""Adds the learner `tricks` to every process that has this folder on its PYTHONPATH."""

from foldwise.catalog.learner import Learner
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.values import NOT_NEGATIVE, Parameter, one_of

LEARNERS["classification"]["tricks"] = Learner(
    "trick_learner.TrickClassifier",
    {
        "does": Parameter(
            one_of("fit", "fail", "crash", "exhaust_memory", "hold_interpreter", "give_nan"), "fit"
        ),
        "sleep": Parameter(NOT_NEGATIVE, 0.0),
        "sleep_from_rows": Parameter(NOT_NEGATIVE, 0.0),
    },
    seeded=False,
)
