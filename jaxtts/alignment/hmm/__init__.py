"""The default aligner: a monophone HMM-GMM, which is adapted to each speaker."""
