"""Judging a voice with a recogniser."""
