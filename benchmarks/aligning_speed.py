"""Times `jaxtts align` beside Montreal Forced Aligner, both learning a corpus from scratch.

python benchmarks/aligning_speed.py CORPUS [--mfa PROGRAM] [--rounds N] [--keep FOLDER]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import race
import word_boundaries

from jaxtts.cli.runner import run
from jaxtts.corpus.files import AUDIO_SUFFIXES
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.errors import InputError


def write_for_mfa(corpus: Path, textgrids: Path, folder: Path) -> None:
    """The same words, with the same pronunciations. It gets none of our times."""
    recordings = {path.stem: path for path in corpus.rglob("*") if path.suffix in AUDIO_SUFFIXES}
    (speaker := folder / "corpus" / "speaker").mkdir(parents=True)
    entries = set()
    for path in textgrids.glob("*.TextGrid"):
        grid, names = read_textgrid(path), []
        for start, end, word in grid.words:
            names.append("".join(filter(str.isalpha, word.lower())))
            phones = [
                phone for first, last, phone in grid.phones if start < (first + last) / 2 < end
            ]
            entries.add(f"{names[-1]}\t{' '.join(phones)}\n")
        shutil.copyfile(recordings[path.stem], speaker / recordings[path.stem].name)
        (speaker / f"{path.stem}.lab").write_text(" ".join(names), "utf-8")
    (folder / "words.dict").write_text("".join(sorted(entries)), "utf-8")


def compare(corpus: str, *, mfa: str = "mfa", rounds: int = 5, keep: str | None = None) -> None:
    """Prints the times, and how far our word boundaries are from its.

    Args:
        corpus: A folder of one speaker's recordings and transcripts.
        mfa: The program, from conda-forge's montreal-forced-aligner.
        rounds: How many turns each side takes. One of its turns takes a quarter of an hour.
        keep: A new folder in which to keep both sides' TextGrids.
    """
    if not (program := shutil.which(mfa)):
        raise InputError(f"There is no {mfa}. Install montreal-forced-aligner, and give --mfa.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(keep or scratch)
        search = f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}"  # For Kaldi's programs.
        ours = race.command(*race.JAXTTS, "align", corpus, "--out", folder / "ours")
        train = race.command(
            *(program, "train", folder / "corpus", folder / "words.dict", folder / "model.zip"),
            *("--output_directory", folder / "mfa", "--clean", "--overwrite"),
            *("--single_speaker", "--use_mp", "--num_jobs", os.cpu_count()),
            env=os.environ | {"PATH": search, "MFA_ROOT_DIR": str(Path(scratch, "root"))},
        )

        def theirs() -> float:
            if not (folder / "corpus").exists():
                write_for_mfa(Path(corpus), folder / "ours", folder)
            return train()

        race.heading()
        race.compare("Learning to align", ours, [theirs], rounds, warm_peers=False)
        word_boundaries.compare(str(folder / "ours"), str(folder / "mfa"))


if __name__ == "__main__":
    run([compare], "aligning_speed.py", ["compare", *sys.argv[1:]])
