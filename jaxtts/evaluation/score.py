"""How well a recogniser understands a voice, how good it sounds, and how fast it speaks."""

import math
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxtts.audio.files import read_audio
from jaxtts.audio.recording import Recording
from jaxtts.corpus.files import is_audio
from jaxtts.errors import InputError
from jaxtts.evaluation import judges
from jaxtts.evaluation.quality import MosPredictor
from jaxtts.evaluation.recognizer import ENGLISH_RECOGNIZER, Recognizer, check_installed
from jaxtts.io.textfile import AUTO, encoding_for, read_lines
from jaxtts.progress import track
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.synthesis.output import speak_lines
from jaxtts.synthesis.speech import Speech
from jaxtts.synthesis.voice import load_voice
from jaxtts.text.normalize import normalize
from jaxtts.text.numbers import is_english

_WORST = 5
_MOST_RECORDINGS = 40


def plain_words(text: str, language: str) -> str:
    """Text as both sides are compared: numbers in words, lower case, no punctuation."""
    # Some recognisers write only capitals, which then mark no initialism.
    words = normalize(text.lower() if text.isupper() else text, language).words
    return " ".join(part for word in words for part in word.plain).lower()


def error_rates(texts: Sequence[str], transcripts: Sequence[str], language: str) -> dict[str, Any]:
    """Edits for each word and each character of the texts, and the sentences with the most."""
    import jiwer

    references = [plain_words(text, language) for text in texts]
    hypotheses = [plain_words(text, language) for text in transcripts]
    rows: list[dict[str, Any]] = [
        {"text": text, "heard": hypothesis, "word_error_rate": jiwer.wer(reference, hypothesis)}
        for text, reference, hypothesis in zip(texts, references, hypotheses, strict=True)
    ]
    rows.sort(key=lambda row: -row["word_error_rate"])
    return {
        "sentences": len(texts),
        "words": sum(len(text.split()) for text in references),
        "word_error_rate": jiwer.wer(references, hypotheses),
        "character_error_rate": jiwer.cer(references, hypotheses),
        "worst": [row for row in rows[:_WORST] if row["word_error_rate"] > 0],
    }


class Evaluator:
    def __init__(self, recognizer: str | None, language: str) -> None:
        check_installed()
        self._name, self._language = recognizer or ENGLISH_RECOGNIZER, language
        self._transcribe, self._mos = Recognizer(self._name, language), MosPredictor()
        self._distill_mos = judges.DistillMos() if judges.are_installed() else None

    def __call__(self, texts: Sequence[str], speeches: Sequence[Speech]) -> dict[str, Any]:
        audio = [(speech.wave, speech.sample_rate) for speech in speeches]
        transcripts = [self._transcribe(*clip) for clip in track(audio, len(audio), "Listening")]
        mos = statistics.fmean(self._mos(*clip) for clip in track(audio, len(audio), "Rating"))
        scores: dict[str, Any] = {"dnsmos_p808": mos, "distill_mos": None}
        if judge := self._distill_mos:
            ratings = (judge(*clip) for clip in track(audio, len(audio), "Rating again"))
            scores["distill_mos"] = statistics.fmean(ratings)
        errors = error_rates(texts, transcripts, self._language)
        return {"recognizer": self._name, **scores, **errors}


def read_recordings(path: Path) -> list[Recording]:
    """A file, or some from all over a folder, to compare a voice with."""
    if not judges.are_installed():
        raise InputError(f"--like needs Resemblyzer. {judges.INSTALL}")
    files = sorted(filter(is_audio, path.rglob("*"))) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no recordings. Give --like some of the speaker's.")
    chosen = files[:: math.ceil(len(files) / _MOST_RECORDINGS)]
    return [Recording(read_audio(file, judges.RATE).wave, judges.RATE) for file in chosen]


def score_voice(
    folder: Path,
    lines_file: Path,
    recognizer: str | None,
    code: Path | None = None,
    speaker: str | None = None,
    encoding: str = AUTO,
    like: Path | None = None,
) -> dict[str, Any]:
    voice, options = load_voice(folder, code=code), SynthesisOptions(speaker=speaker)
    language = voice.synthesizer_for(options)[0].bundle.tokenizer.language
    lines = read_lines(lines_file, encoding_for(encoding, language))
    if recognizer is None and not is_english(language):
        raise InputError(
            f"{folder} speaks {language}, and the default recogniser only knows English. "
            "Add a --recognizer, such as openai/whisper-small."
        )
    speeches = speak_lines(voice, lines, str(lines_file), options)
    recordings = read_recordings(like) if like else []
    evaluate = Evaluator(recognizer, language)
    # All the speaking comes first, so that the evaluator's threads do not slow it.
    began = time.perf_counter()
    spoken = list(track(speeches, len(lines), "Speaking"))
    elapsed = time.perf_counter() - began
    seconds = sum(len(speech.wave) for speech in spoken) / voice.sample_rate
    stopped = statistics.fmean(speech._stopped for speech in spoken)
    figures = {"times_real_time": seconds / elapsed, "stopped": stopped}
    if recordings:
        own = (Recording(speech.wave, speech.sample_rate) for speech in spoken)
        figures["likeness"] = judges.Likeness()(own, recordings)
    return figures | evaluate([text for _, text in lines], spoken)
