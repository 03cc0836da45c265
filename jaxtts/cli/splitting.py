"""The command that makes a corpus of long recordings."""

from jaxtts.cli.arguments import as_path


def split(
    audio: str,
    text: str,
    *,
    out: str,
    language: str | None = None,
    force_language: bool = False,
    encoding: str = "auto",
) -> None:
    """Cuts a long recording and its text into sentences. Run it for each chapter, with one --out.

    Args:
        audio: The recording, of any length.
        text: A text file with what it says.
        out: The corpus folder to make, or to add to.
        language: An espeak-ng language, such as en-us, de or vi. Without it, the text tells.
        force_language: Read all the text in that language, whatever it seems to be in.
        encoding: That of a text which is not Unicode, such as cp1251 or shift-jis.
    """
    from jaxtts.segmentation import split as stage

    summary = stage.split(
        as_path(audio), as_path(text), as_path(out), language, encoding, force_language
    )
    print(f"{out}: {summary}")
