"""Results in, choices and summaries out."""
