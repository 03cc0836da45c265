"""The commands that take PyTorch checkpoints in, and give them back."""

from jaxtts.cli.arguments import as_path, path_or_none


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


def export(model: str, *, out: str) -> None:
    """Writes an aligner or a generator as a file that the original PyTorch code loads.

    Args:
        model: A bundle, a run or RUN/checkpoints/STEP.
        out: The file to make. HiFi-GAN also gets a config.json beside it.
    """
    from jaxtts.pipeline.models import export_model

    print(*export_model(as_path(model), as_path(out)), sep="\n")
