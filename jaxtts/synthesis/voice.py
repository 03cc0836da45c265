"""A voice: its reader makes a script, its performer the sound, and an editor one recording."""

import dataclasses
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.audio.writing import write_audio
from jaxtts.bundle import shipped
from jaxtts.codepages import AUTO
from jaxtts.errors import InputError
from jaxtts.places import as_path
from jaxtts.synthesis.acoustic import speaker_row, warn_of_no_stop
from jaxtts.synthesis.editing import Chunk, Editor, Interval, Word, joined
from jaxtts.synthesis.folder import Parts
from jaxtts.synthesis.manner import Manner
from jaxtts.synthesis.performer import Performer
from jaxtts.synthesis.script import Piece, Reader
from jaxtts.synthesis.timings import write_timings
from jaxtts.text import espeak
from jaxtts.text.marked import Typed
from jaxtts.text.tokenizer import Notes

_log = logging.getLogger(__name__)

_AnyPath = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Speech:
    """Mono audio: `wave` is float32, between -1 and 1."""

    wave: np.ndarray
    sample_rate: int
    words: Sequence[Word] = ()
    _phones: Sequence[Interval] = dataclasses.field(default=(), repr=False)
    _stopped: bool = dataclasses.field(default=True, repr=False)  # Or else it was cut off.

    def save(self, path: _AnyPath) -> None:
        """Writes a `.wav`, `.flac`, `.ogg` or `.mp3` file."""
        write_audio(as_path(path), self.wave, self.sample_rate)

    def save_timings(self, path: _AnyPath) -> None:
        """Writes the words to a `.json`, `.srt`, `.vtt` or `.TextGrid` file."""
        write_timings(as_path(path), self.words, self._phones, len(self.wave) / self.sample_rate)


def load_voice(
    folder: _AnyPath | None = None,
    *,
    lexicon: _AnyPath | Mapping[str, str] | None = None,
    code: _AnyPath | None = None,
    encoding: str = AUTO,
) -> "Voice":
    """Loads a folder that `jaxtts voice` or `jaxtts assemble` made, or else the bundled voice.

    `lexicon` has pronunciations to use in place of the voice's own: a file, or phonemes by word.
    `encoding` is that of the file, if it is not Unicode.
    For an acoustic model of your own, `code` is the script that defines it, and is run.
    """
    parts = Parts.load(shipped.VOICE if folder is None else as_path(folder))
    own = lexicon if lexicon is None or isinstance(lexicon, Mapping) else as_path(lexicon)
    return Voice(parts, None if code is None else as_path(code), own, encoding)


class Voice:
    """Get one from `load_voice`. Several threads may use it at once."""

    def __init__(
        self,
        _parts: Parts,
        _code: Path | None = None,
        _lexicon: Path | Mapping[str, str] | None = None,
        _encoding: str = AUTO,
    ) -> None:
        self._parts, self._reader = _parts, Reader(_parts.acoustic, _lexicon, _encoding)
        self._performer = Performer(_parts, _code)
        self._lexicon = _lexicon
        self._kept: dict[tuple[int, int], Voice] = {}  # Each is loaded when it first speaks.
        if _parts.espeak and _parts.espeak != espeak.version():
            _log.warning(
                "This voice learned from espeak-ng %s. With %s, some words may sound different.",
                *(_parts.espeak, espeak.version()),
            )

    @property
    def sample_rate(self) -> int:
        return self._parts.audio.sample_rate

    @property
    def speakers(self) -> tuple[str, ...]:
        """Their names, if it has several. The first is the default."""
        return self._parts.acoustic.card.speakers

    def say(
        self,
        text: str,
        *,
        seed: int = 0,
        speed: float = 1.0,
        pitch: float = 0.0,
        pitch_range: float = 1.0,
        speaker: str | None = None,
        comma_pause: float | None = None,
        sentence_pause: float | None = None,
        paragraph_pause: float | None = None,
        sample_rate: int | None = None,
        ssml: bool = False,
    ) -> Speech:
        """Speaks text of any length. The same seed gives the same audio.

        `pitch` is in semitones, and `pitch_range` multiplies its rises and falls. Pauses are
        seconds between words, at any speed. What cannot be spoken is logged as a warning.

        Raises:
            InputError: for a fault in the text or an argument, or if nothing can be spoken.
        """
        pauses = comma_pause, sentence_pause, paragraph_pause
        manner = Manner(seed, speed, pitch, pitch_range, speaker, *pauses, sample_rate, ssml)
        return self._speech(self._script(Typed(text), manner), manner)

    def stream(
        self, text: str, *, on_word: Callable[[Word], object] | None = None, **options: Any
    ) -> Iterator[np.ndarray]:
        """The wave of `say` with the same `options`, a sentence at a time, made as it is needed.

        `on_word` is called with each word before the chunk that holds it is yielded. Any
        `InputError` is raised by this call, before there is a chunk.
        """
        manner = Manner(**options)
        chunks = self._chunks(self._script(Typed(text), manner), manner)

        def waves() -> Iterator[np.ndarray]:
            for chunk in chunks:
                for word in chunk.words if on_word else ():
                    on_word(word)  # type: ignore[misc]
                yield chunk.wave

        return waves()

    def _speaking(self, name: str | None) -> tuple["Voice", int]:
        """This voice, or the earlier one that it keeps for this speaker, and their row in it."""
        row = speaker_row(self.speakers, name)
        parts = self._parts.speaking_for(self.speakers[row]) if self.speakers else self._parts
        if parts is self._parts:
            return self, row
        if (models := (id(parts.acoustic), id(parts.duration))) not in self._kept:
            self._kept[models] = Voice(dataclasses.replace(parts, espeak=None), None, self._lexicon)
        return self._kept[models], parts.acoustic.card.speakers.index(self.speakers[row])

    def _script(self, typed: Typed, manner: Manner) -> Iterator[Piece]:
        """What could not be read is reported after the last piece."""
        notes, (voice, _) = Notes(), self._speaking(manner.speaker)
        script = voice._reader.script(typed, manner, notes, self._usual_hz(manner))

        def pieces() -> Iterator[Piece]:
            yield from script
            notes.report()

        return pieces()

    def _usual_hz(self, manner: Manner) -> float | None:
        """It refuses a manner that this voice cannot follow."""
        voice, speaker = self._speaking(manner.speaker)
        if manner.ssml or manner.comma_pause is not None:
            voice._check_times("--ssml" if manner.ssml else "--comma_pause")
        return voice._performer.usual_hz(speaker)

    def _check_times(self, flag: str) -> None:
        if not self._performer.knows_times:
            raise InputError(
                f"{self._parts.acoustic.source} cannot tell when it says each word, as it is a GPT "
                f"that does not read espeak's phonemes. Leave out {flag}."
            )

    def _speech(self, script: Iterable[Piece], manner: Manner) -> Speech:
        waves, words, phones, stops = zip(*self._chunks(script, manner), strict=True)
        timed = joined([word for own in words for word in own]), [p for own in phones for p in own]
        return Speech(np.concatenate(waves), self._rate(manner), *timed, all(stops))

    def _rate(self, manner: Manner) -> int:
        return manner.sample_rate or self.sample_rate

    def _chunks(self, script: Iterable[Piece], manner: Manner) -> Iterator[Chunk]:
        rate, (voice, speaker) = self._rate(manner), self._speaking(manner.speaker)
        editor = Editor(rate, manner.speed)
        for piece in script:
            take = voice._performer(
                piece.tokens, piece.plan(manner.style, manner.seed, speaker), rate
            )
            if not take.stopped:
                warn_of_no_stop(piece.text)
            yield editor.add(piece, take)
        if len((rest := editor.finish()).wave):
            yield rest
