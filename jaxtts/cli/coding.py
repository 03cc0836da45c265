"""The verbs of `experiments/dvae.py` and `experiments/gpt.py`, beside `train` and `evaluate`."""

import math

from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.cli.flags import one_text
from jaxtts.config import check_positive, override
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import counted
from jaxtts.io.textfile import numbered_lines
from jaxtts.pipeline.files import write_decoded
from jaxtts.pipeline.generate import generate_lines, language_of
from jaxtts.pipeline.lengths import length_report
from jaxtts.pipeline.models import open_bundle
from jaxtts.recipes import gpt_data as stage
from jaxtts.recipes.catalog import configure
from jaxtts.recipes.gpt import RECIPE
from jaxtts.synthesis.acoustic.gpt import SPEAKING
from jaxtts.synthesis.options import SynthesisOptions


def encode(dvae: str, data: str, *, out: str | None = None) -> None:
    """Finds the codes of every clip, and keeps them with the data for `train gpt`.

    Args:
        dvae: The VAE: a bundle, a run or one of its checkpoints.
        data: The folder that `jaxtts prepare` made.
        out: A folder in which to write ID.npy for each clip as well.
    """
    model, prepared = open_bundle(as_path(dvae)), PreparedData(as_path(data))
    codes = stage.encode_data(model, prepared)
    if out is not None:
        stage.write_codes(codes, prepared, as_path(out))
    print(f"{data}: {stage.describe_codes(codes)}")


def decode(dvae: str, *files: str, out: str) -> None:
    """Turns codes into mels, which `jaxtts vocode` turns into sound.

    Args:
        dvae: The VAE: a bundle, a run or one of its checkpoints.
        files: Files of codes, .npy or .pth.
        out: The folder for NAME.npy, which is [mels, frames].
    """
    write_decoded(list(map(as_path, files)), as_path(out), as_path(dvae))
    print(f"{out}: {counted(len(set(files)), 'mel')}")


def stats(data: str, *, preset: str | None = None, **settings: str) -> None:
    """Shows the lengths of the texts and codes, and names the clips that are too long.

    Args:
        data: Prepared data with codes, or a `path|text` list.
        preset: small (the default) or paper.
        settings: Those of `train`, such as --model.code_positions or --characters.
    """
    print(length_report(configure(RECIPE, preset, settings), as_path(data)))


def augment(
    data: str,
    *,
    teacher: str,
    dvae: str,
    count: int = 30_000,
    minutes: float | None = None,
    seed: int = 0,
) -> None:
    """Has a parallel model speak new lines, and keeps their codes with the data for `train`.

    Args:
        data: The folder that `jaxtts prepare` made.
        teacher: A parallel model of the same speakers: a bundle, a run or one of its checkpoints.
        dvae: The VAE that encoded the data.
        count: How many lines to make.
        minutes: Stop after this long.
        seed: Chooses the lines.
    """
    check_positive("--count", count)
    check_positive("--minutes", 1 if minutes is None else minutes)
    SynthesisOptions(seed)  # It checks the seed.
    models = open_bundle(as_path(teacher)), open_bundle(as_path(dvae))
    deadline = runner.BEGAN + 60 * (minutes or math.inf)
    made = stage.make_speech(*models, PreparedData(as_path(data)), count, deadline, seed)
    print(f"{data}: {counted(len(made.lines), 'made line')}")


def generate(
    model: str,
    text: str | None = None,
    *,
    out: str,
    lines: str | None = None,
    dvae: str | None = None,
    vocoder: str | None = None,
    reference: str | None = None,
    speaker: str | None = None,
    seed: int = 0,
    batch_size: int = 8,
    encoding: str = "auto",
    **sampling: str,
) -> None:
    """Writes the codes of each line as 0001.npy and so on, and with a VAE their sound as well.

    Args:
        model: A GPT voice, or GPT's bundle, run or checkpoint.
        text: What to say.
        out: The folder to write in.
        lines: A text file, or - for standard input.
        dvae: The VAE that made its codes. A voice has its own.
        vocoder: {vocoders}, or a generator's bundle or PyTorch file.
        reference: A recording of the speaker, or its codes, for a model with a speaker prefix.
        speaker: One of the model's speakers, if it has several. Without it, the first.
        seed: The same seed gives the same codes.
        batch_size: How many sentences to write at once.
        encoding: That of text files which are not Unicode, such as cp1251 or shift-jis.
        sampling: --temperature (0 is greedy), --top_k, --top_p, --repetition_penalty, --beams
            or --length_penalty. See docs/models.md.
    """
    given = one_text({"TEXT": text, "--lines": lines})
    check_positive("--batch_size", batch_size)
    SynthesisOptions(seed)  # It checks the seed.
    name, content = given.name, given.read(encoding, language_of(as_path(model)) if lines else "")
    rows = numbered_lines(content) if lines else [(1, content)]
    paths = as_path(model), path_or_none(dvae), path_or_none(reference)
    manner = override(SPEAKING, sampling), seed, batch_size
    stopped = generate_lines(*paths, speaker, vocoder, rows, name, *manner, as_path(out))
    print(f"{out}: {counted(len(rows), 'line')}, of which GPT ended {stopped} by itself")
