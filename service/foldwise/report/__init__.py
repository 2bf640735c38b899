"""Stored results as curves, pictures and a report. Only `pictures` imports matplotlib."""
