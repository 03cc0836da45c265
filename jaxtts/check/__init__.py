"""Finds what is missing, broken or odd in a corpus."""
