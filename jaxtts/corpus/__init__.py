"""Reading recordings, transcripts and TextGrids as people keep them."""
