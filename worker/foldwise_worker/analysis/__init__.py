"""Results in, choices, summaries, verdicts and findings out."""
