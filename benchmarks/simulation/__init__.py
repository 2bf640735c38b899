"""Measures how often verdicts and intervals are wrong, on data whose truth is known."""
