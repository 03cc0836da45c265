"""The commands that make a voice, whole or stage by stage.

`runner.py` fills in the blanks of the help texts, such as {voices}, from `kinds.py`.
"""

import dataclasses

from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.cli.flags import CorpusFlags, with_corpus_flags


def demo(*, out: str = "jaxtts-demo", minutes: float = 3.0) -> None:
    """Does the whole job with no data: a practice corpus, a short training, speech and a report.

    Args:
        out: The folder to make.
        minutes: How long the voice may take.
    """
    from jaxtts.pipeline.demo import run_demo

    folder = as_path(out)
    run_demo(folder, minutes, runner.BEGAN)
    print(f"Speech: {folder / 'hello.wav'}\nReport: {folder / 'voice' / 'report.html'}")


@with_corpus_flags()
def voice(
    *corpus: str,
    out: str,
    minutes: float | None = None,
    more_minutes: float | None = None,
    flags: CorpusFlags,
    recipe: str | None = None,
    preset: str | None = None,
    seed: int | None = None,
    init: str | None = None,
    aligner: str | None = None,
    phones: str | None = None,
    vocoder: str | None = None,
    keep_suspects: bool = False,
    **settings: str,
) -> None:
    """Makes a voice from recordings and transcripts. Run it again to resume.

    Args:
        corpus: Folders of recordings, lists of them, or names such as tfds:ljspeech.
        out: The voice folder to make. The recordings and runs go in OUT.work, beside it.
        minutes: The wall time for the whole job, across restarts. 30 at first.
        more_minutes: In place of that, the wall time for this command alone.
        recipe: The kind of voice: {voices}. The first is the default.
        preset: small, medium or large; for the other recipes, small or paper.
        seed: Seeds the weights, the dropout and the order of the clips.
        init: A voice to start from, default for the bundled one, or none. Without it, in English,
            the bundled one, unless you ask for another recipe, preset, vocoder or front end.
        aligner: A trained aligner, Toucan's aligner.pt, or default for the shipped English one.
            Without it, one is learned, unless an English corpus is too small for that.
        phones: For Toucan's aligner, the release that trained it: v2.0 to v2.5.
        vocoder: {vocoders}, or a generator's bundle or PyTorch file, whose mels the voice then
            learns. The first is the default.
        keep_suspects: Train also on the clips that seem not to say their text.
        settings: A stage's settings, such as --parallel.batch_size=32.
    """
    from jaxtts.bundle import shipped
    from jaxtts.pipeline.report import REPORT, REVIEW
    from jaxtts.pipeline.request import Request
    from jaxtts.pipeline.voice import make_voice

    start = {"default": shipped.VOICE, "none": None}.get(init or "", path_or_none(init))
    text_flags, source, folder = flags.text(), flags.source(corpus), as_path(out)
    choices = minutes, recipe, preset, seed, start, aligner, phones, vocoder, settings
    request = Request(source, folder, *choices, keep_suspects, from_scratch=init == "none")
    request = dataclasses.replace(request, more_minutes=more_minutes)
    make_voice(request, runner.BEGAN, text_flags)
    print(f"Voice: {folder}\nReport: {folder / REPORT}\nReview: {request.work.folder / REVIEW}")


def train(
    experiment: str,
    data: str,
    *,
    out: str,
    preset: str | None = None,
    init: str | None = None,
    continue_from: str | None = None,
    **settings: str,
) -> None:
    """Trains one model on prepared data. Run it again to resume.

    Args:
        experiment: {recipes}.
        data: The folder that `prepare` made. For gpt, also a `path|text` list.
        out: The run folder to make. The model ends up in its `bundle` folder.
        preset: small (the default) or paper; for parallel, small, medium or large; for hifigan,
            also v1, v2 or v3.
        init: A bundle, run, checkpoint or PyTorch file whose weights to start from, or default
            for the shipped model.
        continue_from: The same, but it also takes the step and the moments.
        settings: Such as --steps, --minutes, --seed, --batch_size, --learning_rate,
            --steps_per_update or --model.decoder_width. See docs/training.md.
    """
    from jaxtts.cli.experiment import train_command
    from jaxtts.recipes.catalog import find_recipe

    command = train_command(find_recipe(experiment))
    command(data, out=out, preset=preset, init=init, continue_from=continue_from, **settings)


def assemble(
    *,
    acoustic: str,
    duration: str | None = None,
    vocoder: str | None = None,
    pitch: str | None = None,
    dvae: str | None = None,
    lexicon: str | None = None,
    encoding: str = "auto",
    out: str,
) -> None:
    """Makes a voice from models that were trained apart.

    Args:
        acoustic: A parallel model, Tacotron, GPT or your own: a bundle, a run or a checkpoint.
            `default` is the bundled voice's.
        duration: For Tacotron, the duration model, in any of the same forms.
        vocoder: {vocoders}, or a generator. Without it, the first that fits the mels.
        pitch: An extractor for mels that lack their pitch. Without it, the shipped one.
        dvae: For GPT, the VAE that made its codes.
        lexicon: Corrections as for `say`, for the voice to keep.
        encoding: That of a lexicon which is not Unicode, such as cp1251 or shift-jis.
        out: The voice folder to make.
    """
    from jaxtts.bundle import shipped
    from jaxtts.pipeline import assembly as stage

    helpers = {"duration": duration, "pitch": pitch, "dvae": dvae}
    models = {part: path for part, name in helpers.items() if (path := path_or_none(name))}
    models["acoustic"] = shipped.VOICE / "acoustic" if acoustic == "default" else as_path(acoustic)
    stage.assemble(models, vocoder, as_path(out), path_or_none(lexicon), encoding)
    print(f"Voice: {out}")
