"""The commands that describe a voice or a model, and hand it on."""

import json as jsonlib

from jaxtts.cli.arguments import as_path
from jaxtts.errors import InputError, counted


def export(model: str, *, out: str, speaker: str | None = None, vocoder: str | None = None) -> None:
    """Writes a voice for Piper or as one file, or a model for the original PyTorch code.

    Args:
        model: A voice, or default for the bundled one. For PyTorch, an aligner or a generator: a
            bundle, a run or RUN/checkpoints/STEP.
        out: The file to make. NAME.onnx is a Piper voice, with NAME.onnx.json and NAME.tokens.txt
            beside it. NAME.zip is the whole voice. HiFi-GAN gets a config.json beside its file.
        speaker: For Piper, the one speaker to export. Without it, all of them.
        vocoder: For Piper, source-filter or such a vocoder's bundle, in place of the voice's own.
    """
    from jaxtts.pipeline.models import export_model
    from jaxtts.pipeline.sharing import export_voice, voice_path
    from jaxtts.synthesis.voice_models import is_packed

    path, target = voice_path(model), as_path(out)
    if is_packed(path) or (path / "voice.json").exists() or target.suffix == ".onnx":
        written = export_voice(path, target, speaker, vocoder)
    elif speaker or vocoder:
        raise InputError(f"{model} is no voice. Leave out --speaker and --vocoder.")
    else:
        written = export_model(path, target)
    print(*written, sep="\n")


def info(voice: str | None = None, *, json: bool = False) -> None:
    """Shows a voice's speakers, language, size and origin.

    Args:
        voice: Its folder or .zip file. Without it, the bundled voice.
        json: Print JSON.
    """
    from jaxtts.pipeline.sharing import voice_info, voice_path

    facts = voice_info(voice_path(voice))
    if json:
        print(jsonlib.dumps(facts, ensure_ascii=False, indent=1))
        return
    language = f"{facts['language_name'] or 'Unknown'} ({facts['language']})"
    lines = [
        f"Speakers: {', '.join(facts['speakers']) or 'one'}",
        f"Language: {language}",
        f"Models: {facts['recipe']}, with the {facts['vocoder']} vocoder",
        f"Sample rate: {facts['sample_rate']} Hz",
        f"Size: {facts['bytes'] / 1e6:.1f} MB, {facts['parameters'] / 1e6:.1f} million parameters",
        "Origin:",
        *(f"  {part}: {_described(origin)}" for part, origin in facts["origin"].items()),
        "",
        *facts["credits"].splitlines(),
    ]
    # A voice may come from anyone, and a terminal obeys control codes.
    print(*("".join(c if c.isprintable() else " " for c in line) for line in lines), sep="\n")


def _described(origin: dict) -> str:
    made = f"by jaxtts {origin.get('jaxtts', 'of an unknown version')}"
    if "converted_from" in origin:
        return f"converted from {origin['converted_from']} {made}"
    return f"trained {made}, for {counted(origin.get('step') or 0, 'step')} in its last run"
