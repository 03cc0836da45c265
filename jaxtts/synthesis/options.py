"""How a text is to be spoken: what a user asks for, and what that means for each token."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxtts.audio.smoothing import gaussian
from jaxtts.corpus.speaker_names import find_speaker
from jaxtts.errors import InputError, some, suggest
from jaxtts.text.marked import LONGEST_PAUSE, Style
from jaxtts.text.questions import Tune
from jaxtts.text.tokens import SENTENCE_ENDS
from jaxtts.text.words import WrittenWord

_LONGEST_BREATH = 0.3  # Seconds. Of a requested pause, the model makes at most this much.
_GLIDE_FRAMES = 2.0
_LIMITS = {
    "seed": (0, 2**31 - 1),
    "sample_rate": (4000, 192_000),
    **dict.fromkeys(["comma_pause", "sentence_pause", "paragraph_pause"], (0, LONGEST_PAUSE)),
}


@dataclasses.dataclass(frozen=True)
class SynthesisOptions:
    """The arguments of `Voice.say` and of `jaxtts say`, which both pass every one of them."""

    seed: int = 0
    speed: float = 1.0
    pitch: float = 0.0
    pitch_range: float = 1.0
    speaker: str | None = None
    # In seconds. None keeps the duration that the model predicts.
    comma_pause: float | None = None  # Also at a colon, a semicolon or a dash.
    sentence_pause: float | None = None
    paragraph_pause: float | None = None
    sample_rate: int | None = None
    ssml: bool = False

    def __post_init__(self) -> None:
        if fault := self.style.fault():
            raise InputError(f"The {fault}")
        for name, (low, high) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                wanted = f"must be from {low:.0f} to {high:.0f}"
                raise InputError(f"The {name.replace('_', ' ')} is {value}, but {wanted}.")

    @property
    def style(self) -> Style:
        return Style(self.speed, self.pitch, self.pitch_range)

    def spoken_by(self, speaker: str | None) -> "SynthesisOptions":
        return dataclasses.replace(self, speaker=speaker) if speaker else self

    def pause_between(self, paragraphs: bool) -> float | None:
        """Between two sentences, which may be in two paragraphs."""
        is_given = paragraphs and self.paragraph_pause is not None
        return self.paragraph_pause if is_given else self.sentence_pause

    def pause_after(self, word: WrittenWord) -> float | None:
        """The seconds that the user asked for after this word. None leaves it to the model."""
        if word.ends_paragraph and self.paragraph_pause is not None:
            return self.paragraph_pause
        if word.pause is None:
            return None
        return self.sentence_pause if word.pause in SENTENCE_ENDS else self.comma_pause


class Controls(NamedTuple):
    """What an acoustic model gets beside its tokens."""

    styles: Float[np.ndarray, "tokens 4"]  # The fields of `Style`.
    pauses: Float[np.ndarray, "tokens"]  # Seconds, or NaN where the model decides.
    seed: int = 0
    speaker: int = 0
    tune: Tune = Tune.PLAIN
    may_be_smooth: bool = False  # The vocoder can restore the detail that a prediction lacks.

    @classmethod
    def uniform(cls, tokens: int, speed: float = 1.0, seed: int = 0) -> "Controls":
        return cls(np.tile(Style(speed), (tokens, 1)), np.full(tokens, np.nan), seed)

    @property
    def speeds(self) -> Float[np.ndarray, "tokens"]:
        return self.styles[:, 0]

    @property
    def changes_pitch(self) -> bool:
        return bool((self.styles[:, 1:3] != Style()[1:3]).any())

    def at_normal_speed(self) -> "Controls":
        return self._replace(styles=np.c_[np.ones(len(self.styles)), self.styles[:, 1:]])

    def apply_to_durations(self, seconds: Float[np.ndarray, "tokens"]) -> np.ndarray:
        """Divides the predicted durations by the speed. A pause that was asked for replaces one."""
        breaths = np.minimum(self.pauses, _LONGEST_BREATH)
        return np.where(np.isnan(breaths), seconds / self.speeds, breaths).astype(np.float32)

    def by_frame(self, ends: Float[np.ndarray, "tokens"], frames: int) -> Any:
        """A `Style` of arrays by frame, which glide from one token's to the next's."""
        rows = self.styles[np.searchsorted(ends[:-1], np.arange(frames) + 0.5)]
        return Style(*gaussian(rows, _GLIDE_FRAMES).T.astype(np.float32))

    def apply_to_pitch(
        self, octaves: Float[np.ndarray, "frames"], mean: float, ends: Float[np.ndarray, "tokens"]
    ) -> Float[np.ndarray, "frames"]:
        """Shifts the F0 contour, and scales its range about the speaker's `mean`."""
        if not self.changes_pitch:
            return octaves
        style = self.by_frame(ends, len(octaves))
        return (mean + style.pitch / 12 + style.pitch_range * (octaves - mean)).astype(np.float32)


def speaker_row(speakers: Sequence[str], name: str | None) -> int:
    """Without a name, the first."""
    if name is None:
        return 0
    if not speakers:
        raise InputError(f"This voice has one speaker, and no {name!r}. Leave out --speaker.")
    if (match := find_speaker(name, speakers)) is None:
        near = suggest(name, speakers) if len(speakers) > 200 else ""
        known = some(speakers, 200)
        raise InputError(f"There is no speaker {name!r}. Choose from: {known}. {near}".strip())
    return speakers.index(match)
