"""`jaxtts normalize`: what would be said for a text, in words or in phonemes."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.io.textfile import AUTO, encoding_for
from jaxtts.text import espeak
from jaxtts.text.corrections import Corrector
from jaxtts.text.marked import SourceText, Style
from jaxtts.text.normalize import Normalized
from jaxtts.text.parse import parse_markup
from jaxtts.text.phrases import split_phrases
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import SIGNS
from jaxtts.text.words import WrittenWord

_TYPICAL_HZ = 180.0  # For SSML's pitches in Hz.


class Preview:
    def __init__(
        self,
        language: str | None = None,
        voice: Path | None = None,
        lexicon: Path | None = None,
        encoding: str = AUTO,
        ssml: bool = False,
    ) -> None:
        self._tokenizer = _tokenizer(language, voice, lexicon, encoding)
        self.language, self.warnings, self._ssml = self._tokenizer.language, TextWarnings(), ssml

    def words(self, source: SourceText) -> str:
        """Phonemes that were typed are shown in their double brackets."""
        words = []
        for word, typed in self._written(source):
            word = espeak.readable(word, self.language, self.warnings.left_out)
            words.append(dataclasses.replace(word, plain=(f"[[{typed}]]",)) if typed else word)
        return str(Normalized(tuple(word for word in words if word.plain), ()))

    def phonemes(self, source: SourceText) -> str:
        tokenizer = self._tokenizer
        if tokenizer.kind == "english":
            raise InputError("This voice reads letters. Leave out --phonemes.")
        corrector = Corrector(tokenizer.kind, self.language, tokenizer.corrections)
        words = (
            corrector.given(word, ((typed,),))
            if typed
            else corrector.correct(word, self.warnings.left_out)
            for word, typed in self._written(source)
        )
        joint = "-" if tokenizer.kind == "lexicon" else ""  # ARPAbet's phones would run together.
        return " ".join(
            joint.join(SIGNS.get(token, token) for token in sounds)
            for sentence in split_phrases(words)
            for word in tokenizer.words(sentence, self.warnings).values()
            for sounds in word.spoken
        )

    def _written(self, source: SourceText) -> Iterator[tuple[WrittenWord, str]]:
        left_out: list[str] = []
        settings = self._ssml, Style(), self.language, self.warnings
        text = parse_markup(source, *settings, lambda speaker: _TYPICAL_HZ)
        for marked in text.marked_words(self.language, left_out, self._tokenizer.corrections):
            self.warnings.check_digits([marked.word], self.language)
            yield marked.word, marked.substitution.phonemes if marked.substitution else ""
        self.warnings.left_out.update(left_out)


def _tokenizer(
    language: str | None, voice: Path | None, lexicon: Path | None, encoding: str
) -> Tokenizer:
    if voice and language:
        raise InputError("A voice has its own language. Give only one of --voice and --language.")
    if voice:
        from jaxtts.synthesis.frontend import with_lexicon
        from jaxtts.synthesis.voice_models import VoiceModels

        return with_lexicon(VoiceModels.load(voice).acoustic, lexicon, encoding)
    language = language or "en-us"
    tokenizer = Tokenizer(
        language=espeak.language_code(language) if espeak.language_name(language) else language
    )
    if not lexicon:
        return tokenizer
    from jaxtts.data.corrections import with_corrections

    return with_corrections(tokenizer, lexicon, encoding_for(encoding, language), [])
