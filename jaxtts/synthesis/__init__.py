"""From text to sound. `Voice.chunks` in `voice.py` shows every step.

1. `frontend.py` turns the text into phrases of tokens.
2. An `Acoustic` model (`acoustic/`) predicts each token's duration, and then a mel.
3. `prosody.py` applies the speed and pitch that the model did not.
4. A `Vocoder` (`vocoders/`) makes the wave.
5. `concatenate.py` joins the phrases with pauses, and times the words.

The pause after a comma is by default the duration that the model predicts for the comma's token,
within the limits in `acoustic/durations.py`. `SynthesisOptions.comma_pause` replaces it: see
`pause_after` in `options.py`. The default pause between sentences is in `concatenate.py`.
"""
