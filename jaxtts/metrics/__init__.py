"""Distances between what a model made and the truth."""
