"""Judging a voice with a recogniser and a model of sound quality."""
