"""The commands that turn each of some audio or mel files into another file."""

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


def vocode(*file: str, out: str, vocoder: str = "harmonic") -> None:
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
