"""The checks. Each module here defines one as CHECK, and is found without being listed.

The API and the spec import them all for their codes. So a check reads what its stage hands it, and imports
the layers above only for annotations.
"""
