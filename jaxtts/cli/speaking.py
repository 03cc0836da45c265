"""The commands that use a voice."""

import json as jsonlib
import sys

from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.cli.flags import check_one, one_text
from jaxtts.errors import InputError, counted
from jaxtts.io.textfile import numbered_lines


def say(
    text: str | None = None,
    *,
    out: str | None = None,
    voice: str | None = None,
    file: str | None = None,
    lines: str | None = None,
    speaker: str | None = None,
    seed: int = 0,
    speed: float = 1.0,
    pitch: float = 0.0,
    pitch_range: float = 1.0,
    comma_pause: float | None = None,
    sentence_pause: float | None = None,
    paragraph_pause: float | None = None,
    lexicon: str | None = None,
    ssml: bool = False,
    timings: str | None = None,
    cues: str = "readable",
    sample_rate: int | None = None,
    vocoder: str | None = None,
    code: str | None = None,
    encoding: str = "auto",
) -> None:
    """Speaks text.

    Args:
        text: What to say. Phonemes go in double brackets.
        out: A .wav, .flac, .ogg, .opus, .mp3 or .m4a file, an .m4b audiobook, or - for raw 16-bit
            samples on standard output. With --lines, a folder. Without it, the speech is played.
        voice: A voice's folder or .zip file. Without it, the bundled voice.
        file: A text file or an .epub book to speak as one recording, or - for standard input.
        lines: A text file to speak as one recording a line: 0001.wav, 0002.wav and so on.
        speaker: One of the voice's speakers, if it has several. Without it, the first.
        seed: The same seed gives the same audio.
        speed: From 0.25 to 4. 2 is twice as fast.
        pitch: Semitones up or down, from -12 to 12.
        pitch_range: From 0 to 4. 0 is a monotone, and 2 doubles each rise and fall.
        comma_pause: Seconds of silence at a comma, colon, semicolon or dash. Without it, the
            voice chooses, as it does for the next two.
        sentence_pause: Seconds of silence between sentences.
        paragraph_pause: Seconds of silence between paragraphs.
        lexicon: A file with a word and how to say it on each line, for words that it misreads.
        ssml: Obey the tags break, prosody, emphasis, phoneme, say-as, sub, voice and mark.
        timings: A .json, .srt, .vtt or .TextGrid file for each word's start and end. With --lines,
            the extension alone.
        cues: For subtitles: readable, for up to two lines at a time, or word.
        sample_rate: In Hz. Without it, the voice's own.
        vocoder: {vocoders}, or a generator's bundle or PyTorch file, in place of the
            voice's own.
        code: For an acoustic model of your own, the script that defines it. It is run.
        encoding: That of text files which are not Unicode, such as cp1251 or shift-jis.
    """
    from jaxtts.pipeline.models import open_vocoder
    from jaxtts.pipeline.reading import speak_book, speak_pipe, speak_text
    from jaxtts.pipeline.sharing import voice_path
    from jaxtts.synthesis.options import SynthesisOptions
    from jaxtts.synthesis.output import Destination, read_lines_aloud
    from jaxtts.synthesis.timing_files import check_cues
    from jaxtts.synthesis.voice import Voice
    from jaxtts.synthesis.voice_models import VoiceModels
    from jaxtts.text.marked import SourceText

    choices, path = {"TEXT": text, "--file": file, "--lines": lines}, None
    check_one(choices)
    check_cues(cues)
    if out not in (None, "-"):
        path = as_path(out)
    elif lines is not None:
        raise InputError("--lines fills a folder. Name one with --out, or use --file.")
    is_book, is_live = (file or "").lower().endswith(".epub"), file == "-" and not (path or ssml)
    given = None if is_book or is_live else one_text(choices)
    pauses = comma_pause, sentence_pause, paragraph_pause
    options = SynthesisOptions(seed, speed, pitch, pitch_range, speaker, *pauses, sample_rate, ssml)
    models = VoiceModels.load(voice_path(voice))
    models = models.with_vocoder(open_vocoder(vocoder)) if vocoder else models
    loaded = Voice(models, path_or_none(code), path_or_none(lexicon), encoding)
    inputs = [as_path(name) for name in (file, lexicon) if name]
    destination = Destination(path, out == "-", path_or_none(timings), cues, inputs)
    if is_book:
        speak_book(loaded, inputs[0], options, destination, encoding)
    elif given is None:
        speak_pipe(loaded, options, destination, encoding)
    elif path and lines is not None:
        numbered = numbered_lines(given.read(encoding, loaded.language))
        read_lines_aloud(loaded, numbered, given.name, options, path, timings, cues)
    else:
        source = SourceText(given.read(encoding, loaded.language), given.name)
        speak_text(loaded, source, options, destination)
    if path:
        print(path)


def serve(
    *,
    voice: tuple[str, ...] = (),
    host: str = "127.0.0.1",
    port: int = 8880,
    wyoming_port: int | None = None,
) -> None:
    """Serves OpenAI's speech API under /v1, a page to try it at /, and Wyoming.

    Args:
        voice: A voice's folder or .zip file, or default for the bundled one. It may be given
            several times, and the first is the default.
        host: The address to listen on. On any other than this computer's own, speech over HTTP
            needs the key in the environment variable JAXTTS_API_KEY.
        port: For HTTP. 0 takes any that is free.
        wyoming_port: For Home Assistant, usually 10200. It has no key, and is off without this.
    """
    from jaxtts.pipeline.sharing import voice_path
    from jaxtts.server.running import serve_voices

    serve_voices([voice_path(name) for name in voice or ["default"]], host, port, wyoming_port)


def normalize(
    text: str | None = None,
    *,
    file: str | None = None,
    lines: str | None = None,
    phonemes: bool = False,
    language: str | None = None,
    voice: str | None = None,
    lexicon: str | None = None,
    ssml: bool = False,
    encoding: str = "auto",
) -> None:
    """Prints the words that would be spoken, or their phonemes.

    Args:
        text: The text.
        file: A text file to read as one text, as `say` does, or - for standard input.
        lines: The same, but each line is read alone and gives a line.
        phonemes: Print the phonemes that a voice would get.
        language: Such as en-gb, de or vi. Without it, US English.
        voice: A voice whose language and lexicon to use.
        lexicon: With --phonemes, a file of corrections as for `say`.
        ssml: Obey the tags that `say` does.
        encoding: That of text files which are not Unicode, such as cp1251 or shift-jis.
    """
    from jaxtts.pipeline.preview import Preview
    from jaxtts.pipeline.sharing import voice_path
    from jaxtts.text.marked import SourceText

    given = one_text({"TEXT": text, "--file": file, "--lines": lines})
    if lexicon and not phonemes:
        raise InputError("A lexicon changes phonemes, not words. Add --phonemes.")
    preview = Preview(
        language, voice_path(voice) if voice else None, path_or_none(lexicon), encoding, ssml
    )
    content = given.read(encoding, preview.language)
    rows = enumerate(content.removesuffix("\n").split("\n"), start=1)
    each = [SourceText(line, given.name, number) for number, line in rows if lines]
    for source in each or [SourceText(content, given.name)]:
        print(preview.phonemes(source) if phonemes else preview.words(source))
    preview.warnings.report()


def evaluate(
    voice: str | None = None,
    *,
    lines: str,
    speaker: str | None = None,
    recognizer: str | None = None,
    like: str | None = None,
    json: bool = False,
    code: str | None = None,
    encoding: str = "auto",
) -> None:
    """Has a speech recogniser listen to a voice, and reports errors, sound quality and speed.

    Args:
        voice: The voice folder. Without it, the bundled voice.
        lines: A file of sentences that the voice never trained on, one a line.
        speaker: One of the voice's speakers, if it has several. Without it, the first.
        recognizer: A Hugging Face model or a folder. English has facebook/wav2vec2-base-960h.
        like: A recording of the speaker, or a folder of them, to measure the voice's likeness to.
        json: Print the figures as JSON.
        code: For an acoustic model of your own, the script that defines it. It is run.
        encoding: That of text files which are not Unicode, such as cp1251 or shift-jis.
    """
    from jaxtts.evaluation import judges
    from jaxtts.evaluation.score import score_voice
    from jaxtts.pipeline.sharing import voice_path

    folder = voice_path(voice)
    choices = recognizer, path_or_none(code), speaker, encoding, path_or_none(like)
    score = score_voice(folder, as_path(lines), *choices)
    if json:
        print(jsonlib.dumps(score, ensure_ascii=False, indent=1))
        return
    print(f"Word error rate: {score['word_error_rate']:.1%}")
    print(f"Character error rate: {score['character_error_rate']:.1%}")
    print(f"Sound quality: {score['dnsmos_p808']:.2f} of 5, by DNSMOS P.808")
    if score["distill_mos"] is None:
        print(f"Distill-MOS is not installed. {judges.INSTALL}", file=sys.stderr)
    else:
        print(f"Sound quality: {score['distill_mos']:.2f} of 5, by Distill-MOS")
    if like:
        print(f"Likeness: {score['likeness']:.2f} of 1, by Resemblyzer")
    if score["stopped"] < 1:
        print(f"Sentences that stopped by themselves: {score['stopped']:.1%}")
    print(f"Speed: {score['times_real_time']:.1f} times real time, compilation included")
    sentences, words = counted(score["sentences"], "sentence"), counted(score["words"], "word")
    print(f"Judged by {score['recognizer']}: {sentences}, {words}")
    for row in score["worst"]:
        print(f"\n{row['word_error_rate']:>5.0%}  {row['text']}\nheard  {row['heard']}")
