"""Arrays in, predictions and scores out."""
