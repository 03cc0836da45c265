"""Reads a book aloud into an audiobook. `narration.py` shows every step."""
