"""Finds when each word and phone of a recording is said."""
