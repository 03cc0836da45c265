"""Cuts a long recording into a corpus of sentences. `split.py` shows the steps."""
