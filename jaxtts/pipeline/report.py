"""A voice's report: one HTML page with samples to play and the training curves."""

import base64
import collections
import html
import io
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from jaxtts.data.prepare import describe
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.suspects import Suspects
from jaxtts.errors import InputError, counted
from jaxtts.pipeline.pictures import loss_curves
from jaxtts.places import absolute
from jaxtts.storage import replacing
from jaxtts.synthesis.voice import load_voice
from jaxtts.training.run import Run

_log = logging.getLogger(__name__)

_SAMPLES, _MOST_SAMPLES = 4, 12
_SUSPECTS_TO_HEAR = 10
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: 0.4rem 0.6rem; border-bottom: 1px solid #ddd }
img { max-width: 100% }
"""


def write_report(voice: Path, data: PreparedData, runs: Sequence[Path], seconds: float) -> None:
    """Writes `report.html`, which holds its own sounds and pictures, and so can be sent alone."""
    title = html.escape(f"Voice {absolute(voice).name}")
    page = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f"<style>{_STYLE}</style><h1>{title}</h1>",
        f"<p>Made in {seconds / 60:.1f} minutes from {html.escape(describe(data))}.</p>",
        _samples(voice, data),
        *map(_training, runs),
        _suspects(data),
        _skipped(data),
    ]
    with replacing(voice / "report.html") as partial:
        partial.write_text("\n".join(page), encoding="utf-8")


def _embedded(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _player(wave: np.ndarray, sample_rate: int) -> str:
    content = io.BytesIO()
    soundfile.write(content, wave, sample_rate, "PCM_16", format="WAV")
    return f'<audio controls src="{_embedded("audio/wav", content.getvalue())}"></audio>'


def _picture(png: bytes, description: str) -> str:
    return f'<img alt="{html.escape(description)}" src="{_embedded("image/png", png)}">'


def _samples(folder: Path, data: PreparedData) -> str:
    voice, unseen = load_voice(folder), data.split("test") + data.split("validation")
    rows = []
    for clip in _by_turns(unseen or data.clips)[
        : max(_SAMPLES, len(voice.speakers[:_MOST_SAMPLES]))
    ]:
        try:
            speech = voice.say(clip.text, speaker=clip.speaker if voice.speakers else None)
        except InputError as error:
            _log.warning("The report has no sample of %s. %s", clip.id, error)
            continue
        cells = (
            html.escape(f"{clip.speaker}: {clip.text}" if voice.speakers else clip.text),
            _player(speech.wave, speech.sample_rate),
            _player(data.wave(clip, data.sample_rate), data.sample_rate),
        )
        rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    kind = "never trained on" if unseen else "trained on: the corpus is too small to hold any back"
    return (
        f"<h2>Samples</h2><p>Sentences that the voice {kind}.</p>"
        f"<table><tr><th>Text</th><th>Voice</th><th>Recording</th></tr>{''.join(rows)}</table>"
    )


def _by_turns(clips: Sequence[PreparedClip]) -> list[PreparedClip]:
    """Each speaker's first clip, then each one's second, and so on."""
    turns: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)
    return sorted(clips, key=lambda clip: next(turns[clip.speaker]))


def _training(folder: Path) -> str:
    run = Run.load(folder)
    last = sorted((folder / "plots").glob(f"*-{run.finished_at:07d}.png"))
    return (
        f"<h2>{html.escape(run.card['kind'].capitalize())}</h2><p>{run.finished_at} steps in "
        f"{run.seconds / 60:.1f} minutes on {html.escape(run.starts[-1]['devices'])}.</p>"
        + _picture(loss_curves(folder), "Training and validation loss")
        + "".join(_picture(path.read_bytes(), "A validation clip") for path in last)
    )


def _suspects(data: PreparedData) -> str:
    suspects, clips = Suspects.find(data), {clip.id: clip for clip in data.clips}
    if not suspects or not suspects.ids:
        return ""
    worst = [clips[name] for name in suspects.ids if name in clips][:_SUSPECTS_TO_HEAR]
    rows = (
        f"<tr><td>{html.escape(clip.id)}</td><td>{html.escape(clip.text)}</td>"
        f"<td>{_player(data.wave(clip, data.sample_rate), data.sample_rate)}</td></tr>"
        for clip in worst
    )
    return (
        f"<h2>Suspect transcripts</h2><p>suspect.txt lists {counted(len(suspects.ids), 'clip')}, "
        f"{'left out' if suspects.are_left_out else 'kept'}.</p><table>{''.join(rows)}</table>"
    )


def _skipped(data: PreparedData) -> str:
    items = [html.escape(f"{skip['id']}: {skip['reason']}") for skip in data.skipped]
    return f"<h2>Skipped clips</h2><ul><li>{'<li>'.join(items)}</ul>" if items else ""
