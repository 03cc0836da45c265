"""The commands that make a voice, whole or stage by stage."""

from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.cli.texts import text_flags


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


def voice(
    *corpus: str,
    out: str,
    minutes: float | None = None,
    language: str | None = None,
    force_language: bool = False,
    lexicon: str | None = None,
    dictionary: str | None = None,
    characters: bool = False,
    encoding: str = "auto",
    columns: str | None = None,
    speakers: str = "auto",
    textgrids: str | None = None,
    splits: str | None = None,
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
        language: An espeak-ng language, such as en-us, de or vi. Without it, the text tells.
        force_language: Read all the text in that language, whatever it seems to be in.
        lexicon: A file with a word and its phonemes on each line, for words that are misread.
        dictionary: A whole pronouncing dictionary, whose own phones take the place of espeak-ng.
        characters: Use plain letters in place of phonemes.
        encoding: That of text files which are not Unicode, such as cp1251 or shift-jis.
        columns: What a list's columns hold, such as id,speaker,text. A - ignores one.
        speakers: one or apart, where it is unclear whether folders hold one person or several.
        textgrids: A folder of TextGrids to take phones and times from.
        splits: A folder with train.txt, validation.txt or test.txt.
        recipe: The kind of voice: {voices}. The first is the default.
        preset: small, medium or large, which the minutes choose; for the others, small or paper.
        seed: Seeds the weights, the dropout and the order of the clips.
        init: A voice to start from, or default for the bundled one. Minutes of speech then do.
        aligner: A trained aligner, Toucan's aligner.pt, or default for the shipped English one.
            Without it, one is learned, unless an English corpus is too small for that.
        phones: For Toucan's aligner, the release that trained it: v2.0 to v2.5.
        vocoder: {vocoders}, or a generator's bundle or PyTorch file, whose mels the voice then
            learns. The first is the default.
        keep_suspects: Train also on the clips that seem not to say their text.
        settings: A stage's settings, such as --parallel.batch_size=32.
    """
    from jaxtts.bundle import shipped
    from jaxtts.corpus.hints import Hints
    from jaxtts.data.source import Source
    from jaxtts.pipeline.report import REPORT, REVIEW
    from jaxtts.pipeline.request import Request
    from jaxtts.pipeline.voice import make_voice

    start = shipped.VOICE if init == "default" else path_or_none(init)
    flags = text_flags(language, force_language, characters, lexicon, dictionary)
    folders, hints = list(map(as_path, corpus)), Hints.of(encoding, columns, speakers)
    source = Source(
        folders, textgrids=path_or_none(textgrids), splits=path_or_none(splits), hints=hints
    )
    folder, models = as_path(out), (start, aligner, phones)
    choices = minutes, recipe, preset, seed
    request = Request(source, folder, *choices, *models, vocoder, settings, keep_suspects)
    make_voice(request, runner.BEGAN, flags)
    print(f"Voice: {folder}\nReport: {folder / REPORT}\nReview: {request.work.folder / REVIEW}")


def prepare(
    *corpus: str,
    out: str,
    language: str | None = None,
    force_language: bool = False,
    lexicon: str | None = None,
    dictionary: str | None = None,
    characters: bool = False,
    encoding: str = "auto",
    columns: str | None = None,
    speakers: str = "auto",
    textgrids: str | None = None,
    splits: str | None = None,
    sample_rate: int = 22050,
) -> None:
    """Resamples, levels, trims and tokenises a corpus, for `align` and `train`.

    Args:
        corpus: Folders of recordings, lists of them, or names such as tfds:ljspeech.
        out: The data folder to make.
        language: An espeak-ng language, such as en-us, de or vi. Without it, the text tells.
        force_language: Read all the text in that language, whatever it seems to be in.
        lexicon: A file with a word and its phonemes on each line, for words that are misread.
        dictionary: A whole pronouncing dictionary, whose own phones take the place of espeak-ng.
        characters: Use plain letters in place of phonemes.
        encoding: That of text files which are not Unicode, such as cp1251 or shift-jis.
        columns: What a list's columns hold, such as id,speaker,text. A - ignores one.
        speakers: one or apart, where it is unclear whether folders hold one person or several.
        textgrids: A folder of TextGrids to take phones and times from.
        splits: A folder with train.txt, validation.txt or test.txt.
        sample_rate: The rate to store the audio at. Each model resamples it to its own.
    """
    from jaxtts.corpus.hints import Hints
    from jaxtts.data import prepare as stage
    from jaxtts.data.front_end import stored_tokenizer, with_front_end
    from jaxtts.data.kinship import check_same_corpus
    from jaxtts.data.source import Source

    flags = text_flags(language, force_language, characters, lexicon, dictionary)
    source = Source(
        list(map(as_path, corpus)),
        textgrids=path_or_none(textgrids),
        splits=path_or_none(splits),
        sample_rate=sample_rate,
        hints=Hints.of(encoding, columns, speakers),
    )
    source = with_front_end(source, flags, stored_tokenizer(as_path(out)))
    check_same_corpus(source, as_path(out))
    data = stage.prepare(source, as_path(out))
    print(f"{out}: {stage.describe(data)}")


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
        init: A bundle, run, checkpoint or PyTorch file whose weights to start from.
        continue_from: The same, but it also takes the step and the moments.
        settings: Such as --steps, --minutes, --seed, --batch_size, --learning_rate,
            --steps_per_update or --model.decoder_width. See docs/training.md. For --precision,
            --accumulate, --remat, --profile and --coordinator, see docs/tpu.md.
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
    out: str,
) -> None:
    """Makes a voice from models that were trained apart.

    Args:
        acoustic: A parallel model, Tacotron, GPT or your own: a bundle, a run or a checkpoint.
        duration: For Tacotron, the duration model, in any of the same forms.
        vocoder: {vocoders}, or a generator. Without it, harmonic if the pitch can be had.
        pitch: An extractor for mels that lack their pitch. Without it, the shipped one.
        dvae: For GPT, the VAE that made its codes.
        out: The voice folder to make.
    """
    from jaxtts.pipeline import assembly as stage

    helpers = {"duration": duration, "pitch": pitch, "dvae": dvae}
    models = {part: path for part, name in helpers.items() if (path := path_or_none(name))}
    stage.assemble({"acoustic": as_path(acoustic), **models}, vocoder, as_path(out))
    print(f"Voice: {out}")
