"""From a corpus to a voice: stages, time budget, report."""
