"""The work of each kind of step, from stored input to rows for the store."""
