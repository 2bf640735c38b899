"""Measures whether rows depend on each other, so that a random split would flatter a model.

Start reading in `relations`. No model is fitted: a sample's nearest neighbours stand in for one.
"""
