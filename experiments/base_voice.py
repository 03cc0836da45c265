"""Trains the bundled voice for one more round. It needs the extra `evaluate`. See docs/models.md.

python experiments/base_voice.py train sentences.txt kathleen arctic/bdl --out ROUND --round 2
"""

from jaxtts.bundle import shipped
from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.config import check_positive
from jaxtts.errors import InputError
from jaxtts.evaluation.recognizer import check_installed
from jaxtts.io.outputs import claim_folder
from jaxtts.io.textfile import read_lines
from jaxtts.pipeline.base_voice import DISTILLED, train_round
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.teacher.kokoro import HUB_NAME, Kokoro, read_style


def train(
    sentences: str,
    *corpus: str,
    out: str,
    round: int = 0,
    count: int = 100,
    minutes: float = 90.0,
    init: str | None = None,
    model: str = HUB_NAME,
    styles: str = HUB_NAME,
    encoding: str = "auto",
) -> None:
    """Has Kokoro read, trains both networks, and writes OUT/voice. Run it again to resume.

    Args:
        sentences: A text file with one English sentence on each line.
        corpus: Real English speech to learn from too.
        out: The folder to work in. Each round needs its own.
        round: Each number has other sentences, as long as --count stays the same.
        count: How many sentences each speaker reads. The default speaker reads four times as many.
        minutes: Of training, after the reading.
        init: The last round's voice. Without it, the bundled one.
        model: A folder with Kokoro's ONNX files, or its name on the Hugging Face hub.
        styles: The same, for each speaker's NAME.bin.
        encoding: That of a text file which is not Unicode, such as cp1252.
    """
    check_positive("--count", count)
    check_positive("--minutes", minutes)
    if round < 0:
        raise InputError(f"--round is {round}, but must be 0 or more.")
    start, corpora = path_or_none(init) or shipped.VOICE, list(map(as_path, corpus))
    if VoiceModels.load(start).vocoder.kind != "source-filter":
        raise InputError(f"{start} has no source-filter vocoder. Give --init an earlier round's.")
    if missing := [path for path in corpora if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist. Check the path.")
    check_installed()
    for speaker in DISTILLED:  # A missing one is refused before any work.
        read_style(styles, speaker)
    lines = [line for _, line in read_lines(as_path(sentences), encoding)]
    claim_folder(folder := as_path(out), "round", [start, *corpora])
    train_round(Kokoro(model, styles), lines, corpora, start, round, count, minutes, folder)
    print(f"Voice: {folder / 'voice'}")


if __name__ == "__main__":
    runner.run([train], "base_voice.py")
