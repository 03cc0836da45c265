"""Audio settings, files, mels and Griffin-Lim."""
