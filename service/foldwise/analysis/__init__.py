"""From stored scores to intervals, comparisons, requirements and a conclusion."""
