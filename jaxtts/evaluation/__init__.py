"""Scores a voice with a speech recogniser and a MOS predictor."""
