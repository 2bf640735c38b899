"""One module for each format, with a function `read(upload) -> Table`, and what they share."""
