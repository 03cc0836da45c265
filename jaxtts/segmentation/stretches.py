"""A long recording as stretches of sound between pauses, and windows of those for a recogniser."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.ndimage
import scipy.special
from jaxtyping import Float

from jaxtts.audio.files import AudioReader
from jaxtts.audio.mel import mel_blocks
from jaxtts.segmentation.features import SECOND, SPEC

_LONGEST_RECORDING = 4 * 3600.0  # Seconds. Its wave and mel stay in memory.
_LOWEST_BAND = 2  # Those below hold rumble and mains hum.
_ABOVE_ROOM, _BELOW_SPEECH = 0.8, 3.7  # Of the log-mel: 7 and 32 dB.
# These are all in frames.
_SHORTEST_PAUSE, _SHORTEST_SOUND = 14, 6
_LONGEST_STRETCH = 15 * SECOND
_MARGIN, _NARROW_MARGIN = 30, 10  # Of quiet, on each side of a stretch.
_SHORTEST_WINDOW, _LONGEST_WINDOW = 14 * SECOND, 26 * SECOND


class Stretch(NamedTuple):
    """Frames. The margins reach at most to the middle of the pauses around it."""

    start: int
    end: int
    before: int
    after: int
    follows_foreign: bool = False  # Other sound, which is left out, lies before it.

    @property
    def frames(self) -> slice:
        return slice(self.start - self.before, self.end + self.after)

    @property
    def length(self) -> int:
        return self.end + self.after - self.start + self.before


@dataclasses.dataclass(frozen=True)
class LongRecording:
    wave: Float[np.ndarray, "samples"]
    mel: Float[np.ndarray, "frames mels"]
    levels: Float[np.ndarray, "frames"]

    @classmethod
    def read(cls, path: Path) -> "LongRecording":
        cure = "Cut it into parts, and give them all."
        reader = AudioReader(path, SPEC.sample_rate, _LONGEST_RECORDING, warn=False, cure=cure)
        wave = reader.recording().wave
        whole = np.pad(wave, (0, SPEC.n_fft)) if len(wave) < SPEC.n_fft else wave
        mels = list(mel_blocks(np.array_split(whole, len(whole) // 2**20 + 1), SPEC))
        levels = [scipy.special.logsumexp(2 * mel[:, _LOWEST_BAND:], axis=1) / 2 for mel in mels]
        return cls(wave, np.concatenate(mels), np.concatenate(levels))

    def joined(self, stretches: Sequence[Stretch]) -> np.ndarray:
        """Their waves in a row, so without long pauses or what else lies between them."""
        spans = (stretch.frames for stretch in stretches)
        hop = SPEC.hop_length
        return np.concatenate([self.wave[hop * span.start : hop * span.stop] for span in spans])


def find_stretches(levels: np.ndarray) -> list[Stretch]:
    smooth = scipy.ndimage.uniform_filter1d(levels, 3)
    if not (is_sound := smooth > np.percentile(smooth, 5) + _ABOVE_ROOM).any():
        return []
    speech = np.percentile(smooth[is_sound], 90)
    # The room may change, and an editor's silence is not the room.
    room = scipy.ndimage.grey_opening(scipy.ndimage.uniform_filter1d(levels, 15), 10 * SECOND)
    threshold = np.clip(room + _ABOVE_ROOM, speech - _BELOW_SPEECH, speech - _BELOW_SPEECH / 3)
    padded = np.pad(smooth > threshold, _SHORTEST_PAUSE)
    is_sound = scipy.ndimage.binary_closing(padded, np.ones(_SHORTEST_PAUSE))
    runs = scipy.ndimage.find_objects(scipy.ndimage.label(is_sound[_SHORTEST_PAUSE:])[0])
    spans = [
        span
        for (run,) in runs
        if np.sum(smooth[run] > speech - _BELOW_SPEECH * 0.6) >= _SHORTEST_SOUND
        for span in _shortened(run.start, run.stop, smooth)
    ]
    halves = [(later[0] - span[1]) // 2 for span, later in itertools.pairwise(spans)]
    rooms = [spans[0][0], *halves, len(levels) - spans[-1][1]] if spans else []
    margins = itertools.pairwise(min(room, _MARGIN) for room in rooms)
    return [Stretch(*span, *margin) for span, margin in zip(spans, margins, strict=True)]


def _shortened(start: int, end: int, levels: np.ndarray) -> Iterator[tuple[int, int]]:
    """Sound that has no pause for too long is cut where it is quietest."""
    while end - start > _LONGEST_STRETCH:
        first, last = start + 2 * SECOND, min(start + _LONGEST_STRETCH, end - 2 * SECOND)
        cut = first + int(scipy.ndimage.uniform_filter1d(levels[first:last], 12).argmin())
        yield start, cut
        start = cut
    yield start, end


def without_the_rest(own: Sequence[Stretch], stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    """Beside a stretch that is left out, the pause may hold its room or its echo."""
    kept = set(own)
    is_foreign = [False, *(stretch not in kept for stretch in stretches), False]
    for stretch, before, after in zip(stretches, is_foreign, is_foreign[2:], strict=False):
        if stretch in kept:
            yield stretch._replace(
                before=min(stretch.before, _NARROW_MARGIN if before else _MARGIN),
                after=min(stretch.after, _NARROW_MARGIN if after else _MARGIN),
                follows_foreign=before,
            )


def windows(stretches: Sequence[Stretch]) -> Iterator[Sequence[Stretch]]:
    """Whisper takes as long over a word as over 30 s, and writes better with more to go on.

    Each window ends at the longest pause that is near its limit, where a sentence most likely ends.
    """
    while stretches:
        lengths = np.cumsum([stretch.length for stretch in stretches[: _LONGEST_WINDOW // 8]])
        count = most = int(np.searchsorted(lengths, _LONGEST_WINDOW, "right"))
        if most < len(stretches):
            fewest = min(int(np.searchsorted(lengths, _SHORTEST_WINDOW)) + 1, most)
            pauses = {n: stretches[n].start - stretches[n - 1].end for n in range(fewest, most + 1)}
            count = max(pauses, key=pauses.__getitem__)
        yield stretches[:count]
        stretches = stretches[count:]
