"""A voice. `Voice.chunks` shows every step from text to sound."""

import contextlib
import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.bundle import shipped
from jaxtts.errors import InputError
from jaxtts.io.paths import as_path
from jaxtts.io.textfile import AUTO
from jaxtts.synthesis.concatenate import Chunk, Concatenator
from jaxtts.synthesis.frontend import NothingToSay, Phrase
from jaxtts.synthesis.options import SynthesisOptions, speaker_row
from jaxtts.synthesis.speech import Speech
from jaxtts.synthesis.synthesizer import Synthesizer
from jaxtts.synthesis.timings import Mark, Timings, Word
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.text import espeak
from jaxtts.text.live import LiveText, Lull
from jaxtts.text.marked import SourceText
from jaxtts.text.tokenizer import TextWarnings

_log = logging.getLogger(__name__)

_AnyPath = str | os.PathLike[str]


def load_voice(
    folder: _AnyPath | None = None,
    *,
    lexicon: _AnyPath | Mapping[str, str] | None = None,
    code: _AnyPath | None = None,
    encoding: str = AUTO,
) -> "Voice":
    """Loads a voice's folder or its `.zip` file, or else the bundled voice.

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
        self,
        text: str | Iterable[str],
        *,
        on_word: Callable[[Word], object] | None = None,
        on_mark: Callable[[Mark], object] | None = None,
        **options: Any,
    ) -> Iterator[np.ndarray]:
        """The wave of `say` with the same `options`, a sentence at a time, made as it is needed.

        `text` may come in pieces that are cut anywhere, as a language model yields them. `on_word`
        and `on_mark` are called before the chunk that holds the word or mark is yielded. For a
        whole text, any `InputError` is raised by this call, before there is a chunk.
        """
        checked = SynthesisOptions(**options)
        if isinstance(text, str) or checked.ssml:
            phrases = self.phrases(SourceText("".join(text)), checked)
        else:
            phrases = self.live_phrases(text, checked)

        def waves() -> Iterator[np.ndarray]:
            for wave, timings, _ in self.chunks(phrases, checked):
                if on_word:
                    for word in timings.words:
                        on_word(word)
                if on_mark:
                    for mark in timings.marks:
                        on_mark(mark)
                yield wave

        return waves()

    # The rest serves jaxtts's own commands, and may change.

    @property
    def language(self) -> str:
        return self._models.acoustic.tokenizer.language

    @property
    def identity(self) -> list[str]:
        """It changes with any of the models."""
        bundles = *self._models.bundles.values(), *filter(None, [self._models.vocoder.bundle])
        return [self._models.vocoder.kind, *(bundle.identity for bundle in bundles)]

    def phrases(
        self, source: SourceText, options: SynthesisOptions, notes: TextWarnings | None = None
    ) -> Iterator[Phrase]:
        """A fault is raised at once. Without `notes` to add to, it reports its own at the end."""
        own, frontend = notes or TextWarnings(), self.synthesizer_for(options)[0].frontend
        phrases = frontend.phrases(source, options, own, functools.partial(self.mean_hz, options))

        def then_report() -> Iterator[Phrase]:
            yield from phrases
            own.report()

        return phrases if notes else then_report()

    def live_phrases(
        self, pieces: Iterable[str | Lull], options: SynthesisOptions, name: str = "The text"
    ) -> Iterator[Phrase]:
        """Of a text that is still being written. It waits for no more than each phrase needs."""
        self.synthesizer_for(options)

        def phrases() -> Iterator[Phrase]:
            notes, has_spoken = TextWarnings(), False
            for text, offset, opens_paragraph in LiveText(self.language).sentences(pieces):
                pause = options.pause_between(opens_paragraph) if has_spoken else None
                with contextlib.suppress(NothingToSay):
                    for phrase in self.phrases(SourceText(text, name), options, notes):
                        yield phrase._replace(offset=offset, pause_before=pause)
                        pause, has_spoken = None, True
            notes.report()
            if not has_spoken:
                raise NothingToSay.of(name, "", self.language)

        return phrases()

    def chunks(
        self,
        phrases: Iterable[Phrase],
        options: SynthesisOptions,
        concatenator: Concatenator | None = None,
    ) -> Iterator[Chunk]:
        """Speaks the phrases one by one. With a `concatenator`, they follow its earlier ones."""
        sample_rate = options.sample_rate or self.sample_rate
        concatenator = concatenator or Concatenator(sample_rate, options.speed)
        for phrase in phrases:
            synthesizer, speaker = self.synthesizer_for(options.spoken_by(phrase.speaker))
            tokens = synthesizer.frontend.known_tokens(phrase) if phrase.speaker else phrase.tokens
            controls = phrase.controls(options.style, options.seed, speaker)
            controls = controls._replace(may_be_smooth=synthesizer.vocoder.restores_detail)
            output = synthesizer.acoustic(tokens, controls)
            output = synthesizer.apply_prosody(output, tokens, controls)
            audio = synthesizer.vocode(output, controls, sample_rate)
            if not audio.stopped:
                warn_of_no_stop(phrase.text)
            yield concatenator.add(phrase, audio)
        last_pause = concatenator.finish()
        if len(last_pause.wave):
            yield last_pause

    def speech(self, phrases: Iterable[Phrase], options: SynthesisOptions) -> Speech:
        chunks, timings = list(self.chunks(phrases, options)), Timings()
        for chunk in chunks:
            timings.extend(chunk.timings)
        wave, rate = (
            np.concatenate([c.wave for c in chunks]),
            options.sample_rate or self.sample_rate,
        )
        stopped = all(chunk.stopped for chunk in chunks)
        return Speech(wave, rate, timings.words, timings.marks, timings, stopped)

    def mean_hz(self, options: SynthesisOptions, speaker: str | None) -> float | None:
        """Of a speaker whom the text names, or else of the one in the options."""
        if speaker and not self.speakers:
            raise InputError(f"this voice has one speaker, and no {speaker!r}. Take the tag out.")
        synthesizer, row = self.synthesizer_for(options.spoken_by(speaker))
        return synthesizer.acoustic.mean_hz(row)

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
