"""The way back: an aligner or a generator as a file that the original code loads."""

import json
from pathlib import Path

from jaxtts.bundle.arrays import Arrays
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import load_network
from jaxtts.errors import InputError
from jaxtts.io.outputs import make_writable
from jaxtts.io.storage import replacing
from jaxtts.legacy import hifigan, melgan, toucan
from jaxtts.legacy.torch_file import write_torch_file

_VOCODERS = {"hifigan": hifigan, "melgan": melgan}


def export(bundle: Bundle, out: Path, tts: Arrays | None = None) -> list[Path]:
    """Returns the files that it wrote. It replaces none: one may be somebody's only copy.

    `tts` is the TinyTTS that an aligner was trained with.
    """
    kind = bundle.card.kind
    bundle.check_kind("aligner", *_VOCODERS)
    load_network(bundle, kind)  # Checks the weights against the settings.
    content = (
        _VOCODERS[kind].content(bundle) if kind in _VOCODERS else toucan.content(bundle, tts or {})
    )
    config, beside = None, out.with_name("config.json")
    if kind == "hifigan":
        config = json.dumps(hifigan.config_json(bundle), indent=1).encode()
        if beside == out or beside.exists() and beside.read_bytes() != config:
            raise InputError(f"{beside} is needed for this model's settings. Choose another --out.")
    make_writable(out.parent)
    if out.exists():
        raise InputError(f"{out} exists already. Move it, or choose another --out.")
    write_torch_file(out, content)
    if config is None:
        return [out]
    with replacing(beside) as partial:
        partial.write_bytes(config)
    return [out, beside]
