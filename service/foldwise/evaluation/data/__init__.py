"""From a stored table to the rows and columns that a job uses."""
