"""One module for each format, with a function `read(source) -> Table`, and what they share."""
