"""Prepared data, its annotations, and the batches made from them."""
