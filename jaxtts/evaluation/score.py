"""How well a recogniser understands a voice, and how fast the voice speaks."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxtts.errors import InputError
from jaxtts.evaluation.recognizer import ENGLISH_RECOGNIZER, Recognizer, check_installed
from jaxtts.progress import track
from jaxtts.synthesis.reading import speak_lines
from jaxtts.synthesis.voice import load_voice
from jaxtts.text.normalize import normalize
from jaxtts.text.numbers import is_english
from jaxtts.textfile import read_lines

_WORST = 5


def plain_words(text: str, language: str) -> str:
    """Text as both sides are compared: numbers in words, lower case, no punctuation."""
    words = normalize(text, language).words
    return " ".join(part for word in words for part in word.plain).lower()


def error_rates(texts: Sequence[str], heard: Sequence[str], language: str) -> dict[str, Any]:
    """Edits for each word and each character of the texts, and the sentences with the most."""
    import jiwer

    wanted, found = ([plain_words(text, language) for text in side] for side in (texts, heard))
    rows: list[dict[str, Any]] = [
        {"text": text, "heard": b, "word_error_rate": jiwer.wer(a, b)}
        for text, a, b in zip(texts, wanted, found, strict=True)
    ]
    rows.sort(key=lambda row: -row["word_error_rate"])
    return {
        "sentences": len(texts),
        "words": sum(len(text.split()) for text in wanted),
        "word_error_rate": jiwer.wer(wanted, found),
        "character_error_rate": jiwer.cer(wanted, found),
        "worst": [row for row in rows[:_WORST] if row["word_error_rate"] > 0],
    }


def score_voice(folder: Path, lines_file: Path, recognizer: str | None) -> dict[str, Any]:
    lines, voice = read_lines(lines_file), load_voice(folder)
    language = voice._tokenizer.language
    if recognizer is None and not is_english(language):
        raise InputError(
            f"{folder} speaks {language}, and the default recogniser only knows English. "
            "Add a --recognizer, such as openai/whisper-small."
        )
    speeches = speak_lines(voice, lines, str(lines_file))
    check_installed()
    listen = Recognizer(recognizer or ENGLISH_RECOGNIZER, language)
    # All the speaking comes first, so that the recogniser's threads do not slow it.
    began = time.perf_counter()
    spoken = list(track(speeches, len(lines), "Speaking"))
    working = time.perf_counter() - began
    heard = [listen(s.wave, s.sample_rate) for s in track(spoken, len(lines), "Listening")]
    seconds = sum(len(speech.wave) for speech in spoken) / voice.sample_rate
    return {
        "recognizer": recognizer or ENGLISH_RECOGNIZER,
        "times_real_time": seconds / working,
        **error_rates([text for _, text in lines], heard, language),
    }
