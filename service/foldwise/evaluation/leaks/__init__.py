"""Measures how well one column alone gives the target. `probe.py` says what is asked of each task."""
