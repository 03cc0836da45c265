"""Finds how much speech an aligner must learn from to match one that never heard the speaker.

python benchmarks/aligner_sizes.py DATA SPEAKER

The reference is an independent aligner's word boundaries. It needs `pip install pocketsphinx`.
"""

import copy
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pocketsphinx
from boundaries import boundary_errors

from jaxtts.alignment.align import align_data
from jaxtts.alignment.hmm.train import train_hmm
from jaxtts.cli import runner
from jaxtts.corpus.textgrid import Interval
from jaxtts.data.prepared import PreparedClip, PreparedData

MINUTES = 1, 2, 3, 5, 10
SCORED_MINUTES = 5
RATE = 16000
LAG = 0.008  # PocketSphinx times a frame by the start of its window of 25.6 ms, not of its hop.


def measure(data: str, speaker: str) -> None:
    """Prints the errors of both aligners, on the same clips taken in parts of each size.

    Args:
        data: Prepared data of several English speakers.
        speaker: The one to leave out, and to score on.
    """
    whole = PreparedData(Path(data))
    own = [clip for clip in whole.clips if clip.speaker == speaker]
    general = train_hmm(only(whole, [c for c in whole.clips if c.speaker != speaker]))
    ends = np.cumsum([whole.seconds(clip) for clip in own]) / 60
    scored = own[: np.searchsorted(ends, SCORED_MINUTES)]
    decoder = pocketsphinx.Decoder(samprate=RATE, bestpath=False, loglevel="FATAL")
    reference = {clip.id: sphinx_words(decoder, whole, clip) for clip in scored}
    for minutes in MINUTES:
        errors: dict[str, list[float]] = {"others": [], "own": []}
        for start in range(0, SCORED_MINUTES, minutes):
            part = only(whole, own[slice(*np.searchsorted(ends, [start, start + minutes]))])
            for name, model in ("others", general), ("own", train_hmm(part)):
                for clip, found in align_data(part, model).clips.items():
                    errors[name] += boundary_errors(found.word_spans(), reference.get(clip, []))
        for name, each in errors.items():
            mean, near = 1000 * np.mean(each), np.mean(np.array(each) <= 0.05)
            print(f"{minutes} min, {name}: {mean:.1f} ms, {near:.1%} of {len(each)} within 50 ms")


def only(data: PreparedData, clips: Sequence[PreparedClip]) -> PreparedData:
    part = copy.copy(data)
    part.clips = list(clips)
    return part


def sphinx_words(
    decoder: pocketsphinx.Decoder, data: PreparedData, clip: PreparedClip
) -> list[Interval]:
    """Empty if its dictionary lacks a word."""
    words = [word.lower() for word in clip.utterance.words]
    if not all(map(decoder.lookup_word, words)):
        return []
    decoder.set_align_text(" ".join(words))
    decoder.start_utt()
    pcm = np.clip(data.wave(clip, RATE), -1, 1) * 32767
    decoder.process_raw(pcm.astype("<i2").tobytes(), full_utt=True)
    decoder.end_utt()
    return [
        (own.start_frame / 100 + LAG, (own.end_frame + 1) / 100 + LAG, own.word)
        for own in decoder.seg() or []
        if own.word[0] not in "<[("
    ]


if __name__ == "__main__":
    runner.run([measure], "aligner_sizes.py", ["measure", *sys.argv[1:]])
