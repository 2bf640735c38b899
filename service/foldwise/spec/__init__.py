"""What a user may write in the spec of an experiment."""
