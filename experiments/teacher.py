"""Makes a corpus in which Kokoro-82M reads your sentences. It needs the extra `evaluate`.

python experiments/teacher.py read sentences.txt --out CORPUS --speakers af_heart,bm_george
"""

from pathlib import Path

from jaxtts.cli import runner
from jaxtts.config import check_positive
from jaxtts.errors import InputError
from jaxtts.evaluation.recognizer import check_installed
from jaxtts.io.textfile import read_lines
from jaxtts.teacher.corpus import write_corpus
from jaxtts.teacher.kokoro import HUB_NAME, Kokoro, read_style


def read(
    sentences: str,
    *,
    out: str,
    speakers: str = "af_heart",
    count: int = 100,
    skip: int = 0,
    model: str = HUB_NAME,
    styles: str = HUB_NAME,
    encoding: str = "auto",
) -> None:
    """Writes a recording and a transcript for each sentence. Run it again to resume.

    Args:
        sentences: A text file with one English sentence on each line.
        out: The corpus folder to make, or to add to.
        speakers: Kokoro's names for them, with commas between.
        count: How many sentences each speaker reads. Ten are about a minute.
        skip: How many to pass over first, so that a later round has fresh ones.
        model: A folder with Kokoro's ONNX files, or its name on the Hugging Face hub.
        styles: The same, for each speaker's NAME.bin.
        encoding: That of a text file which is not Unicode, such as cp1252.
    """
    check_positive("--count", count)
    if skip < 0:
        raise InputError(f"--skip is {skip}, but must be 0 or more.")
    check_installed()
    names = list(dict.fromkeys(name.strip() for name in speakers.split(",")))
    for name in names:  # A wrong name is refused before any work.
        if not name.isidentifier():
            raise InputError(f"{name!r} is no speaker's name. Write it as in af_heart.")
        read_style(styles, name)
    lines = [line for _, line in read_lines(Path(sentences), encoding)]
    minutes = write_corpus(Kokoro(model, styles), lines, names, count, skip, Path(out))
    print(f"{out}: {minutes:.1f} minutes of speech")


if __name__ == "__main__":
    runner.run([read], "teacher.py")
