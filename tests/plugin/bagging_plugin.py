"""Adds the kind `bagging`, as a package of an operator's would."""

from foldwise.plugin import Learner, Parameter, grid, integer

SIZE = {"n_estimators": Parameter(integer(1), 3)}
LEARNERS = {
    "classification": Learner("sklearn.ensemble.BaggingClassifier", SIZE, space=grid(n_estimators=[1, 3])),
    "regression": Learner("sklearn.ensemble.BaggingRegressor", SIZE),
}
