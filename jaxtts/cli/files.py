"""The commands that turn files into other files: audio, mels and PyTorch checkpoints."""

from jaxtts.cli.arguments import as_path, path_or_none


def pitch(*file: str, out: str, model: str | None = None) -> None:
    """Writes NAME.csv for each file: seconds, and the pitch in Hz, or 0 where it is unvoiced.

    Args:
        file: Audio, or a log-mel of [mels, frames] as .npy, .mel or .pt, or a folder of mels.
        out: The folder to write to.
        model: A pitch extractor: a bundle, a run or a checkpoint. Without it, the shipped one.
    """
    from jaxtts.pipeline.files import write_pitch

    write_pitch(list(map(as_path, file)), as_path(out), path_or_none(model))
    print(out)


def vocode(*file: str, out: str, vocoder: str = "source-filter") -> None:
    """Writes NAME.wav for each file, from its mel alone.

    Args:
        file: Audio, or a log-mel of [mels, frames] with the vocoder's settings, as .npy, .mel or
            .pt, or a folder of mels.
        out: The folder to write to.
        vocoder: {vocoders}, or a generator: a bundle, a run or a PyTorch file.
    """
    from jaxtts.pipeline.files import write_vocoded

    write_vocoded(list(map(as_path, file)), as_path(out), vocoder)
    print(out)


def convert(
    checkpoint: str, *, out: str, phones: str | None = None, config: str | None = None
) -> None:
    """Makes a bundle from a checkpoint of IMS-Toucan's aligner, MelGAN or HiFi-GAN.

    Args:
        checkpoint: The PyTorch file. For HiFi-GAN, a do_STEP beside g_STEP is read too.
        out: The bundle folder to make.
        phones: For an aligner, the release of IMS-Toucan that trained it: v2.0 to v2.5.
        config: HiFi-GAN's config.json, if it is not beside the file, or MelGAN's YAML.
    """
    from jaxtts.pipeline.models import convert_checkpoint

    held = convert_checkpoint(as_path(checkpoint), as_path(out), phones, path_or_none(config))
    print(f"{out}: {held}")
