"""A voice for other people: its credits, what `jaxtts info` says of it, and one file to send."""

import importlib.metadata
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxtts.bundle import shipped
from jaxtts.errors import InputError
from jaxtts.io.outputs import write_new_files
from jaxtts.io.paths import as_path
from jaxtts.io.storage import write_text
from jaxtts.io.textfile import read_text
from jaxtts.pipeline.models import open_vocoder
from jaxtts.synthesis.voice_models import PARTS, VoiceModels, voice_folder
from jaxtts.text import espeak

CREDITS = "CREDITS.txt"

_LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|credits)(\.txt|\.md)?", re.IGNORECASE)
_NO_LICENCE = "They came with no licence file. Ask whose voice it is before you use or share it."
_OWN_SHARE = "Every voice is made with the models that come with jaxtts. These are their credits."
_WHERE_TO_LOOK = (
    "The models that come with jaxtts are under Apache-2.0. Its NOTICE has their credits."
)
_MODEL_FILES = "bundle.json", "weights.safetensors"


def voice_path(name: str | None) -> Path:
    """`default` is the bundled voice, unless a voice of the user's own has that name."""
    if name is None or name == "default" and not Path(name, "voice.json").exists():
        return shipped.VOICE
    return as_path(name)


def add_credits(voice: Path, corpora: dict[str, Path], init: Path | None, encoding: str) -> None:
    """Adds the licences of the corpora, by name, and of the voice that this one starts from.

    It never takes anything out, so a person's edits stay.
    """
    text = before = own_credits(voice)
    if init and (earlier := own_credits(init)).partition("\n")[0] not in text:
        text = f"{text}\n\n{earlier}"
    for name, folder in corpora.items():
        if (heading := f"This voice learned from the recordings of {name}.") not in text:
            files = sorted(folder.iterdir()) if folder.is_dir() else []
            licences = [f for f in files if _LICENCE_FILE.fullmatch(f.name) and f.is_file()]
            terms = [read_text(file, encoding).strip() for file in licences] or [_NO_LICENCE]
            text = "\n\n".join([text, heading, *terms])
    if text != before:
        write_text(voice / CREDITS, f"{text.strip()}\n")


def own_credits(voice: Path) -> str:
    with voice_folder(voice) as folder:
        return read_text(folder / CREDITS).strip() if (folder / CREDITS).is_file() else ""


def voice_info(voice: Path) -> dict[str, Any]:
    models = VoiceModels.load(voice)
    bundles = {**models.bundles, "vocoder": models.vocoder.bundle}
    tokenizer = models.acoustic.tokenizer
    with voice_folder(voice) as folder:
        size = sum(len(file.read_bytes()) for _, file in _model_files(folder))
    return {
        "speakers": list(models.acoustic.card.speakers),
        "language": tokenizer.language,
        "language_name": espeak.language_name(tokenizer.language),
        "sample_rate": models.audio.sample_rate,
        "recipe": models.acoustic.card.kind,
        "vocoder": models.vocoder.kind,
        "bytes": size,
        "parameters": sum(x.size for b in bundles.values() if b for x in b.weights.values()),
        "origin": {part: dict(bundle.origin) for part, bundle in bundles.items() if bundle},
        "credits": "\n\n".join(filter(None, [own_credits(voice), _WHERE_TO_LOOK])),
    }


def export_voice(voice: Path, out: Path, speaker: str | None, vocoder: str | None) -> list[Path]:
    """By the name of `out`. Returns the files that it wrote."""
    models = VoiceModels.load(voice)
    if out.suffix.lower() == ".zip":
        if speaker or vocoder:
            raise InputError(
                "A .zip file holds the voice as it is. Leave out --speaker and --vocoder."
            )
        files = {out: packed_voice(voice)}
    elif out.suffix == ".onnx":
        from jaxtts.piper.files import piper_files

        models = models.with_vocoder(open_vocoder(vocoder)) if vocoder else models
        credits = "\n\n".join(filter(None, [own_credits(voice), *_notices().values()]))
        files = piper_files(models, str(voice), out, speaker, credits)
    else:
        raise InputError(f"Cannot export a voice to {out}. End the name with .onnx or .zip.")
    write_new_files(files)
    return list(files)


def _notices() -> dict[str, str]:
    files = {file.name: file for file in importlib.metadata.files("jaxtts") or ()}
    notice, licence = (files[name].read_text("utf-8") for name in ("NOTICE", "LICENSE"))
    return {"NOTICE": f"{_OWN_SHARE}\n\n{notice}", "LICENSE": licence}


def packed_voice(voice: Path) -> bytes:
    """Only what speaking reads, and the credits: no report, and nothing else that lies there."""
    with voice_folder(voice) as folder:
        contents: dict[str, str | bytes] = {n: f.read_bytes() for n, f in _model_files(folder)}
    contents |= _notices() | ({CREDITS: f"{own}\n"} if (own := own_credits(voice)) else {})
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)  # It has no date, so one voice gives one file.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _model_files(folder: Path) -> Iterator[tuple[str, Path]]:
    yield "voice.json", folder / "voice.json"
    waiting = list(PARTS)
    while waiting:
        if (folder / (part := waiting.pop(0)) / "bundle.json").is_file():
            yield from ((f"{part}/{name}", folder / part / name) for name in _MODEL_FILES)
            if (kept := folder / part / "kept").exists():
                waiting += sorted(f"{part}/kept/{old.name}" for old in kept.iterdir())
