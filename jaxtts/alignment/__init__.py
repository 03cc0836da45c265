"""Forced alignment: finds when each word and phone of a recording is spoken."""
