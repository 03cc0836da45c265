"""The package's version. Stored formats have versions of their own, in `storage.py`."""

VERSION = "0.1.0"
