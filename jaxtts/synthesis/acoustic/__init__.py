"""Acoustic models at work: from tokens to a mel. `base.py` has their contract."""
