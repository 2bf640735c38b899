"""Work that looks into a fitted model or a dataset. It runs after the scores, and cannot change one."""
