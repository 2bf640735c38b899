"""Alembic's scripts, installed as foldwise.migrations."""
