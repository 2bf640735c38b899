"""What a user should know before trusting the scores.

A new finding is one new module in `checks`. It defines a `Check` as CHECK, for one or more of the `stages`.
"""
