"""The Python client of a Foldwise service."""
