"""Cuts a long recording into a corpus of sentences."""
