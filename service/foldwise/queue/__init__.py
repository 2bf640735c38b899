"""Celery's settings, and the messages that wake workers."""
