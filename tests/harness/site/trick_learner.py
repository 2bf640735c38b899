"""Naive Bayes that first sleeps, fails or crashes on request."""

import ctypes
import os
import signal
import time

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB


class TrickClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, does, sleep, sleep_from_rows):
        self.does = does
        self.sleep = sleep
        self.sleep_from_rows = sleep_from_rows

    def fit(self, x, y):
        if len(x) >= self.sleep_from_rows:
            self._sleep()
        if self.does == "fail":
            raise ValueError("asked to fail")
        if self.does == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.does == "exhaust_memory":
            np.empty(2**60, dtype=np.uint8)
        self._model = GaussianNB().fit(x, y)
        self.classes_ = self._model.classes_
        return self

    def _sleep(self):
        if self.sleep >= 60:
            # For `Stack.stuck_fitters`. A status of "running" comes earlier, when the work is claimed.
            os.write(2, f"Process {os.getpid()} is stuck.\n".encode())
        if self.does == "hold_interpreter":
            # PyDLL keeps the interpreter's lock, as some native code does.
            ctypes.PyDLL(None).sleep(int(self.sleep))
        else:
            time.sleep(self.sleep)

    def predict(self, x):
        return self._model.predict(x)

    def predict_proba(self, x):
        return self._model.predict_proba(x) * (np.nan if self.does == "give_nan" else 1)
