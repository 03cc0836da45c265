"""Renders self-contained HTML pages: sounds and pictures are embedded, and text is escaped."""

import base64
import io
from pathlib import Path

import jinja2
import soundfile

from jaxtts.audio.recording import Recording
from jaxtts.corpus.clips import storable
from jaxtts.io.storage import write_text


def write_page(path: Path, template: str, **values: object) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxtts"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters.update(png=lambda picture: _data_uri("image/png", picture), wav=_wav_uri)
    write_text(path, storable(pages.get_template(template).render(values)))


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _wav_uri(sound: Recording) -> str:
    content = io.BytesIO()
    soundfile.write(content, sound.wave, sound.sample_rate, "PCM_16", format="WAV")
    return _data_uri("audio/wav", content.getvalue())
