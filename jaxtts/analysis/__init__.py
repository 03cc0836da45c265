"""Running an aligner on audio."""
