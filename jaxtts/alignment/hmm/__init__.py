"""The default aligner: a hidden Markov model with Gaussian states."""
