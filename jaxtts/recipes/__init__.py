"""One file an experiment: its settings, presets, losses and plots."""
