"""Vocoders at work: from a mel to a wave. `base.py` has their contract."""
