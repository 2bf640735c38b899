"""What a spec may name: learners, preprocessing steps, metrics and diagnostics."""
