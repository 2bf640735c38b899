"""The states of an experiment, and of a cell."""

from typing import Literal

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")
