"""How each language is read aloud. `generic.py` has their contract."""
