"""Opens a corpus, chooses its language and prompts, and serves the studio until it is stopped."""

import asyncio
import contextlib
import dataclasses
import os
import sys
import threading
import webbrowser
from pathlib import Path

from aiohttp import web

from jaxtts.data.front_end import TextFlags
from jaxtts.data.source import choose_tokenizer
from jaxtts.errors import InputError
from jaxtts.io.lock import locked
from jaxtts.io.outputs import check_folder, claim_folder, is_free, make_writable
from jaxtts.io.paths import absolute, is_remote
from jaxtts.io.textfile import encoding_for, read_text
from jaxtts.server.running import address, check_port, listening, silenced
from jaxtts.studio.api import HOST, StudioApi
from jaxtts.studio.listing import LIST
from jaxtts.studio.notes import FOLDER, Notes
from jaxtts.studio.prompt_files import MOST_MB, find_prompts
from jaxtts.studio.prompts import english_prompts, in_order_of_coverage
from jaxtts.studio.studio import Studio
from jaxtts.studio.takes import Takes
from jaxtts.studio.training import Training
from jaxtts.text.detection import DetectedLanguages
from jaxtts.text.language_choice import ENGLISH, check_language, detect_language
from jaxtts.text.numbers import is_english
from jaxtts.text.tokenizer import Tokenizer

USUAL_PORT = 8881  # A browser remembers the microphone, and any unsent take, for each port.


@dataclasses.dataclass(frozen=True)
class Request:
    """The flags of `jaxtts record`."""

    corpus: Path
    out: Path | None
    prompts: Path | None
    text: TextFlags
    encoding: str


def run_studio(request: Request, port: int | None) -> None:
    check_port("--port", port or 0)
    corpus = request.corpus
    is_corpus = (corpus / LIST).is_file() or (corpus / FOLDER).is_dir()
    if is_remote(corpus) or corpus.is_file() or not (is_corpus or is_free(corpus, "corpus")):
        raise InputError(f"{corpus} is no local folder with a {LIST}. Name one, or a new folder.")
    with contextlib.ExitStack() as stack:
        if corpus.is_dir():
            stack.enter_context(locked(corpus))
        is_locked, studio = corpus.is_dir(), _open(request, is_corpus)
        if not is_locked:
            stack.enter_context(locked(corpus))
        stack.callback(studio.training.close)
        with silenced():
            asyncio.run(_serve(studio, port))


def _open(request: Request, is_corpus: bool) -> Studio:
    """Nothing is written until all is known to be in order."""
    corpus, notes = request.corpus, Notes.load(request.corpus)
    out = request.out or absolute(corpus).with_name(f"{absolute(corpus).name}-voice")
    check_folder(out, "voice", [corpus])
    encoding = encoding_for(request.encoding, request.text.language or notes.language)
    takes = Takes(corpus, notes, encoding)
    text = read_text(request.prompts, encoding, MOST_MB) if request.prompts else ""
    texts = [row.text for row in takes.rows().values()]
    tokenizer = _tokenizer(request.text, notes, texts, text.splitlines())
    if request.prompts:
        code_page = encoding_for(request.encoding, tokenizer.language)
        own = find_prompts(request.prompts, code_page, tokenizer)
        notes.prompts = in_order_of_coverage(own, tokenizer)
    prompts = notes.prompts or []
    if not prompts and is_english(tokenizer.language):
        prompts = in_order_of_coverage(english_prompts(), tokenizer)
    if not (prompts or texts):
        raise InputError(
            f"The studio's own sentences are English. For {tokenizer.language}, "
            "give --prompts a file with some text in it."
        )
    make_writable(corpus, "folder")
    if not is_corpus:
        claim_folder(corpus, "corpus")
    notes.language = tokenizer.language
    notes.kind = "espeak" if tokenizer.kind == "espeak" else "characters"
    with contextlib.suppress(OSError):  # The page reports a full disk, when it matters.
        notes.save(corpus)
    flags = [f"--language={notes.language}", "--force_language", f"--encoding={request.encoding}"]
    flags += ["--speakers=one", *["--characters"] * (notes.kind == "characters")]
    return Studio(corpus, notes, takes, prompts, tokenizer, Training(corpus, out, notes, flags))


def _tokenizer(flags: TextFlags, notes: Notes, takes: list[str], prompts: list[str]) -> Tokenizer:
    """The language is the flag's, or the one that the takes were read in, or else the text's."""
    characters = flags.characters or (notes.kind == "characters" and bool(takes or not prompts))
    language = flags.language or (notes.language if takes or not prompts else None)
    for texts in filter(None, (takes, prompts)):
        survey = DetectedLanguages([] if flags.force_language else texts, not characters)
        if not language:
            language = detect_language(survey)
        elif flags.language:
            check_language(survey, language)
        elif texts is prompts:
            check_language(survey, language, "The corpus is in")
    return choose_tokenizer(language or ENGLISH, None, characters)


async def _serve(studio: Studio, port: int | None) -> None:
    runner = web.AppRunner(StudioApi(studio).app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        with listening(HOST, port or 0, "--port"):
            try:
                await web.TCPSite(runner, HOST, USUAL_PORT if port is None else port).start()
            except OSError:
                if port is not None:
                    raise
                await web.TCPSite(runner, HOST, 0).start()
        url = address("http", runner.addresses[0])
        print(f"The studio is at {url}", flush=True)
        # With no screen, Python would open a text browser in this terminal.
        screens = "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"
        if sys.platform != "linux" or any(map(os.environ.get, screens)):
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
