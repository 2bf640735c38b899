"""Compiled learners, which do scikit-learn's arithmetic in a faster order.

Each family's `model` module has `serves`, which says whether it takes an estimator's arguments and a
training part, and `fit`. The arguments are all those of the learner's catalog entry, and `random_state`.
"""
