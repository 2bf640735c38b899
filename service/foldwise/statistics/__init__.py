"""Intervals, verdicts and rankings from held-out predictions. docs/reference/verdicts.md explains the method."""
