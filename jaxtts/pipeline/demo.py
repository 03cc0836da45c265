"""`jaxtts demo`: the whole job, with no data and no network."""

import logging
from pathlib import Path

from jaxtts.config import check_positive
from jaxtts.data.source import Source
from jaxtts.io.outputs import claim_folder, claiming_file
from jaxtts.pipeline.practice import practice_sentences, write_practice_corpus
from jaxtts.pipeline.request import Request
from jaxtts.pipeline.voice import make_voice
from jaxtts.synthesis.voice import load_voice

_log = logging.getLogger(__name__)

SENTENCE = "Hello. This is a new voice, and it has never read these words before."


def run_demo(out: Path, minutes: float, began: float) -> None:
    """Leaves `corpus`, `voice` with its report, and `hello.wav` in `out`."""
    check_positive("--minutes", minutes)
    claim_folder(out, "demo")
    if not (out / "corpus").exists():
        _log.info("espeak-ng is reading a practice corpus. The voice will sound like that robot.")
        write_practice_corpus(out / "corpus", practice_sentences())
    with claiming_file(out / "hello.wav"):
        make_voice(Request(Source([out / "corpus"]), out / "voice", minutes, trusted=True), began)
        load_voice(out / "voice").say(SENTENCE).save(out / "hello.wav")
