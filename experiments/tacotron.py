"""Non-Attentive Tacotron. Its settings, losses and plots are in `jaxtts/recipes/tacotron.py`.

python experiments/tacotron.py train DATA --out RUN --minutes 20
python experiments/tacotron.py evaluate RUN DATA --out DIR --ids a0001,a0002
python experiments/tacotron.py gta RUN DATA --out DIR
"""

from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path
from jaxtts.cli.experiment import evaluate_command, train_command
from jaxtts.data.prepared import PreparedData
from jaxtts.recipes.inspection import choose_clips, export_gta
from jaxtts.recipes.tacotron import RECIPE


def gta(
    run: str,
    data: str,
    *,
    out: str,
    split: str = "all",
    ids: str | None = None,
    limit: int | None = None,
) -> None:
    """Writes each clip's teacher-forced mel and the audio that matches it, to fine-tune a vocoder.

    Args:
        run: A run, RUN/checkpoints/STEP or RUN/checkpoints/best.
        data: The prepared data.
        out: The folder for ID.npy, which is [mels, frames], and ID.wav.
        split: train, validation, test or all.
        ids: Clip ids with commas between them, in place of a split.
        limit: Only this many clips.
    """
    prepared = PreparedData(as_path(data))
    clips = choose_clips(prepared, split, ids, limit)
    print(f"{out}: {export_gta(as_path(run), prepared, clips, as_path(out))} mels")


if __name__ == "__main__":
    runner.run([train_command(RECIPE), evaluate_command(RECIPE), gta], "tacotron.py")
