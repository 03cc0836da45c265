"""A voice. `Voice.chunks` shows every step from text to sound."""

import dataclasses
import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.audio.writing import write_audio
from jaxtts.bundle import shipped
from jaxtts.errors import InputError
from jaxtts.io.paths import as_path
from jaxtts.io.textfile import AUTO
from jaxtts.synthesis.concatenate import Chunk, Concatenator, Interval, Word, merge_split_words
from jaxtts.synthesis.frontend import Phrase
from jaxtts.synthesis.options import SynthesisOptions, speaker_row
from jaxtts.synthesis.synthesizer import Synthesizer
from jaxtts.synthesis.timings import write_timings
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.text import espeak
from jaxtts.text.marked import SourceText
from jaxtts.text.tokenizer import TextWarnings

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
    models = VoiceModels.load(shipped.VOICE if folder is None else as_path(folder))
    entries = lexicon if lexicon is None or isinstance(lexicon, Mapping) else as_path(lexicon)
    return Voice(models, None if code is None else as_path(code), entries, encoding)


class Voice:
    """Get one from `load_voice`. Several threads may use it at once."""

    def __init__(
        self,
        _models: VoiceModels,
        _code: Path | None = None,
        _lexicon: Path | Mapping[str, str] | None = None,
        _encoding: str = AUTO,
    ) -> None:
        self._models = _models
        self._load = functools.partial(
            Synthesizer, code=_code, lexicon=_lexicon, encoding=_encoding
        )
        # A model that the voice keeps for an earlier speaker is loaded when it first speaks.
        self._synthesizers = {_identities(_models): self._load(_models)}
        if _models.espeak and _models.espeak != espeak.version():
            _log.warning(
                "This voice learned from espeak-ng %s. With %s, some words may sound different.",
                *(_models.espeak, espeak.version()),
            )

    @property
    def sample_rate(self) -> int:
        return self._models.audio.sample_rate

    @property
    def speakers(self) -> tuple[str, ...]:
        """Their names, if it has several. The first is the default."""
        return self._models.acoustic.card.speakers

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
        seconds between words, at any speed. Without one, the voice decides. What cannot be spoken
        is logged as a warning.

        Raises:
            InputError: for a fault in the text or an argument, or if nothing can be spoken.
        """
        pauses = comma_pause, sentence_pause, paragraph_pause
        options = SynthesisOptions(
            seed, speed, pitch, pitch_range, speaker, *pauses, sample_rate, ssml
        )
        return self.speech(self.phrases(SourceText(text), options), options)

    def stream(
        self, text: str, *, on_word: Callable[[Word], object] | None = None, **options: Any
    ) -> Iterator[np.ndarray]:
        """The wave of `say` with the same `options`, a sentence at a time, made as it is needed.

        `on_word` is called with each word before the chunk that holds it is yielded. Any
        `InputError` is raised by this call, before there is a chunk.
        """
        checked = SynthesisOptions(**options)
        chunks = self.chunks(self.phrases(SourceText(text), checked), checked)

        def waves() -> Iterator[np.ndarray]:
            for chunk in chunks:
                if on_word:
                    for word in chunk.words:
                        on_word(word)
                yield chunk.wave

        return waves()

    # The rest serves jaxtts's own commands, and may change.

    def phrases(self, source: SourceText, options: SynthesisOptions) -> Iterator[Phrase]:
        """A fault is raised at once. What could not be read is reported after the last phrase."""
        notes, (synthesizer, speaker) = TextWarnings(), self.synthesizer_for(options)
        mean_hz = synthesizer.acoustic.mean_hz(speaker)
        phrases = synthesizer.frontend.phrases(source, options, notes, mean_hz)

        def then_report() -> Iterator[Phrase]:
            yield from phrases
            notes.report()

        return then_report()

    def chunks(self, phrases: Iterable[Phrase], options: SynthesisOptions) -> Iterator[Chunk]:
        """Speaks the phrases one by one. The front end has made them from the text."""
        synthesizer, speaker = self.synthesizer_for(options)
        sample_rate = options.sample_rate or self.sample_rate
        concatenator = Concatenator(sample_rate, options.speed)
        for phrase in phrases:
            controls = phrase.controls(options.style, options.seed, speaker)
            controls = controls._replace(may_be_smooth=synthesizer.vocoder.restores_detail)
            output = synthesizer.acoustic(phrase.tokens, controls)
            output = synthesizer.apply_prosody(output, phrase.tokens, controls)
            audio = synthesizer.vocode(output, controls, sample_rate)
            if not audio.stopped:
                warn_of_no_stop(phrase.text)
            yield concatenator.add(phrase, audio)
        last_pause = concatenator.finish()
        if len(last_pause.wave):
            yield last_pause

    def speech(self, phrases: Iterable[Phrase], options: SynthesisOptions) -> Speech:
        chunks = list(self.chunks(phrases, options))
        return Speech(
            np.concatenate([chunk.wave for chunk in chunks]),
            options.sample_rate or self.sample_rate,
            merge_split_words([word for chunk in chunks for word in chunk.words]),
            [phone for chunk in chunks for phone in chunk.phones],
            all(chunk.stopped for chunk in chunks),
        )

    def synthesizer_for(
        self, options: SynthesisOptions, with_timings: bool = False
    ) -> tuple[Synthesizer, int]:
        """The one for the speaker, and their row in it. It refuses options that it cannot obey."""
        models, row = self._models, speaker_row(self.speakers, options.speaker)
        if self.speakers:
            models = models.for_speaker(self.speakers[row])
            row = models.acoustic.card.speakers.index(self.speakers[row])
        if (key := _identities(models)) not in self._synthesizers:
            self._synthesizers[key] = self._load(models)
        is_given = options.ssml, options.comma_pause is not None, with_timings
        flags = list(itertools.compress(["--ssml", "--comma_pause", "--timings"], is_given))
        if flags and not self._synthesizers[key].knows_times:
            raise InputError(
                f"{models.acoustic.source} cannot tell when it says each word, as it predicts no "
                f"durations and does not read espeak's phonemes. Leave out {flags[0]}."
            )
        return self._synthesizers[key], row


def warn_of_no_stop(sentence: str) -> None:
    _log.warning("GPT gave no stop token, and was cut off in %r. Try another seed.", sentence)


def _identities(models: VoiceModels) -> tuple[int, ...]:
    return tuple(map(id, models.bundles.values()))
