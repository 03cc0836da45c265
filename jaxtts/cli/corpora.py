"""The commands that record, check, make and prepare a corpus."""

import contextlib
import json as jsonlib
import textwrap

from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.cli.flags import CorpusFlags, with_corpus_flags
from jaxtts.errors import InputError


@with_corpus_flags("lexicon", "dictionary", "columns", "speakers", "textgrids", "splits")
def record(
    corpus: str,
    *,
    prompts: str | None = None,
    out: str | None = None,
    port: int | None = None,
    flags: CorpusFlags,
) -> None:
    """Opens a studio in the browser, to record a corpus or review one, and train its voice.

    Args:
        corpus: The folder to make, or to go on with.
        prompts: A text to read from, in any language. Without it, the studio's English sentences.
        out: The folder for the voice. Without it, CORPUS-voice.
        port: 0 takes any that is free. Without it, 8881 if that is free.
    """
    from jaxtts.studio.running import Request, run_studio

    paths = as_path(corpus), path_or_none(out), path_or_none(prompts)
    run_studio(Request(*paths, flags.text(), flags.encoding), port)


@with_corpus_flags("splits")
def check(*corpus: str, json: bool = False, report: str | None = None, flags: CorpusFlags) -> None:
    """Says what a corpus holds, and what is wrong with it. It fails only if `prepare` would.

    Args:
        corpus: Folders of recordings, lists of them, or names such as tfds:ljspeech.
        json: Print every clip and problem as JSON.
        report: An HTML page to write, with plots and every problem.
    """
    from jaxtts.check.corpus import check_corpus
    from jaxtts.check.report import claiming_page, write_check_page
    from jaxtts.check.verdict import judge_corpus

    text_flags, source, page = flags.text(), flags.source(corpus), path_or_none(report)
    with claiming_page(page) if page else contextlib.nullcontext():
        findings = check_corpus(source, text_flags)
        verdict = judge_corpus(findings) if findings.clips else None
        if page:
            write_check_page(page, source, findings, verdict)
    if json:
        head = {"verdict": verdict and verdict._asdict()}
        print(jsonlib.dumps(head | findings.to_json(), indent=1))
    elif findings.clips or len(findings.problems) > 1:
        if verdict:
            print(textwrap.fill(verdict.text, 100), end="\n\n")
        print(findings.to_text() + (f"\nReport: {page}" if page else ""))
    if findings.refusal:
        raise InputError(findings.refusal)


@with_corpus_flags(
    "lexicon", "dictionary", "characters", "columns", "speakers", "textgrids", "splits"
)
def split(
    audio: str,
    *more: str,
    out: str,
    text: str | None = None,
    recognizer: str | None = None,
    speakers: str = "auto",
    flags: CorpusFlags,
) -> None:
    """Cuts recordings into sentences: by their text, or else by what Whisper hears. It resumes.

    Args:
        audio: A recording. With no text, it may also be a folder of them.
        more: More recordings, or else a text file with what the one says.
        out: The corpus folder to make, or to add to.
        text: That text file, if it is not given after the recording.
        recognizer: With no text, Whisper's name on the Hugging Face hub, or its folder. The default
            is openai/whisper-small.
        speakers: With no text, one if all the speech is one person's. Or else other voices are
            left out.
    """
    from jaxtts.corpus.files import is_audio

    paths, book = list(map(as_path, [audio, *more])), path_or_none(text)
    if more and not (book or is_audio(paths[-1]) or paths[-1].is_dir()):
        book = paths.pop()
    if not book:
        from jaxtts.segmentation.untranscribed import split_untranscribed

        if speakers not in ("auto", "one"):
            raise InputError("split keeps one voice. Give --speakers one, or leave it out.")
        options = recognizer, flags.language, speakers == "one"
        print(f"{out}: {split_untranscribed(paths, as_path(out), *options)}")
        return
    from jaxtts.segmentation import split as stage

    if paths[1:]:
        raise InputError(f"The text {book} can go with only one recording. Split each in turn.")
    if recognizer or speakers != "auto":
        raise InputError(f"With the text {book}, leave out --recognizer and --speakers.")
    options_of_text = flags.language, flags.encoding, flags.force_language
    print(f"{out}: {stage.split(paths[0], book, as_path(out), *options_of_text)}")


@with_corpus_flags()
def prepare(*corpus: str, out: str, flags: CorpusFlags, sample_rate: int = 22050) -> None:
    """Resamples, levels, trims and tokenises a corpus, for `align` and `train`.

    Args:
        corpus: Folders of recordings, lists of them, or names such as tfds:ljspeech.
        out: The data folder to make.
        sample_rate: The rate to store the audio at. Each model resamples it to its own.
    """
    from jaxtts.data import prepare as stage
    from jaxtts.data.front_end import stored_tokenizer, with_front_end
    from jaxtts.data.prepare import check_same_corpus

    text_flags, folder = flags.text(), as_path(out)
    source = flags.source(corpus, sample_rate=sample_rate)
    source = with_front_end(source, text_flags, stored_tokenizer(folder))
    check_same_corpus(source, folder)
    print(f"{out}: {stage.describe_data(stage.prepare(source, folder))}")
