"""Cuts long recordings into a corpus of sentences.

`split.py` shows the steps for a recording with its text, and `untranscribed.py` for one without.
"""
