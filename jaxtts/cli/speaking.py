"""The commands that use a voice."""

import json as jsonlib
import sys

from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.errors import InputError
from jaxtts.storage import claim_file
from jaxtts.textfile import decode, numbered_lines, read_text


def say(
    text: str | None = None,
    *,
    out: str,
    voice: str | None = None,
    file: str | None = None,
    lines: str | None = None,
    seed: int = 0,
    speed: float = 1.0,
    vocoder: str | None = None,
    code: str | None = None,
) -> None:
    """Speaks text.

    Args:
        text: What to say.
        out: A .wav or .flac file to write. With --lines, a folder.
        voice: The folder that `voice` or `assemble` made. Without it, the bundled voice.
        file: A text file to speak as one recording, or - for standard input.
        lines: A text file to speak as one recording a line: 0001.wav, 0002.wav and so on.
        seed: The same seed gives the same audio.
        speed: From 0.25 to 4. 2 is twice as fast.
        vocoder: harmonic, griffin-lim, or a generator's bundle or PyTorch file, in place of the
            voice's own.
        code: For an acoustic model of your own, the script that defines it. It is run.
    """
    from jaxtts.audio.files import check_audio_name
    from jaxtts.bundle import shipped
    from jaxtts.pipeline.models import open_vocoder
    from jaxtts.synthesis import reading
    from jaxtts.synthesis.folder import Parts
    from jaxtts.synthesis.voice import Voice, check_manner

    name, content = one_text({"TEXT": text, "--file": file, "--lines": lines})
    check_manner(seed, speed)
    parts = Parts.load(path_or_none(voice) or shipped.VOICE)
    parts = parts.with_vocoder(open_vocoder(vocoder)) if vocoder else parts
    speaker = Voice(parts, path_or_none(code))
    path = as_path(out)
    if lines is None:
        check_audio_name(path)
        claim_file(path, [as_path(file)] if file else [])
        reading.read_aloud(speaker, content, name, path, seed, speed)
    else:
        rows = numbered_lines(content)
        reading.write_lines(reading.speak_lines(speaker, rows, name, seed, speed), len(rows), path)
    print(path)


def normalize(
    text: str | None = None, *, lines: str | None = None, language: str = "en-us"
) -> None:
    """Prints the words that would be spoken, a line for each line.

    Args:
        text: The text.
        lines: A text file, or - for standard input.
        language: Such as en-us, de or vi.
    """
    from jaxtts.text import normalize as stage
    from jaxtts.text.alphabets import readable
    from jaxtts.text.tokenizer import Notes

    notes = Notes()
    for line in one_text({"TEXT": text, "--lines": lines})[1].removesuffix("\n").split("\n"):
        normalized = stage.normalize(line, language)
        notes.left_out.update(normalized.left_out)
        notes.check_digits(normalized.words, language)
        words = (readable(word, language, notes.left_out) for word in normalized.words)
        print(stage.Normalized(tuple(word for word in words if word.plain), ()))
    notes.report()


def evaluate(
    voice: str | None = None,
    *,
    lines: str,
    recognizer: str | None = None,
    json: bool = False,
    code: str | None = None,
) -> None:
    """Has a speech recogniser listen to a voice, and reports errors, sound quality and speed.

    Args:
        voice: The voice folder. Without it, the bundled voice.
        lines: A file of sentences that the voice never trained on, one a line.
        recognizer: A Hugging Face model or a folder. English has facebook/wav2vec2-base-960h.
        json: Print the figures as JSON.
        code: For an acoustic model of your own, the script that defines it. It is run.
    """
    from jaxtts.bundle import shipped
    from jaxtts.evaluation.score import score_voice

    folder = path_or_none(voice) or shipped.VOICE
    score = score_voice(folder, as_path(lines), recognizer, path_or_none(code))
    if json:
        print(jsonlib.dumps(score, ensure_ascii=False, indent=1))
        return
    print(f"Word error rate: {score['word_error_rate']:.1%}")
    print(f"Character error rate: {score['character_error_rate']:.1%}")
    print(f"Sound quality: {score['dnsmos_p808']:.2f} of 5, by DNSMOS P.808")
    if score["stopped"] < 1:
        print(f"Sentences that stopped by themselves: {score['stopped']:.1%}")
    print(f"Speed: {score['times_real_time']:.1f} times real time, compilation included")
    print(
        f"Judged by {score['recognizer']}: {score['sentences']} sentences, {score['words']} words"
    )
    for row in score["worst"]:
        print(f"\n{row['word_error_rate']:>5.0%}  {row['text']}\nheard  {row['heard']}")


def one_text(choices: dict[str, str | None]) -> tuple[str, str]:
    """The name and content of the one source of text that was given."""
    given = [(flag, value) for flag, value in choices.items() if value is not None]
    if len(given) != 1:
        raise InputError(f"Give exactly one of {', '.join(choices)}.")
    flag, value = given[0]
    if flag == "TEXT":
        return "The text", value
    if value == "-":
        return "Standard input", decode(sys.stdin.buffer.read(), "Standard input")
    return value, read_text(as_path(value))
