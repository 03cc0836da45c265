"""Chooses how to say English words that are spelled alike, such as "lead" and "close"."""
