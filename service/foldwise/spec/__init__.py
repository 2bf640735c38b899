"""The experiment spec, and the catalog of what it may name."""
