"""A voice's two pages: a report that is safe to share, and a review that holds recordings."""

import collections
import contextlib
import dataclasses
import importlib.resources
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from jaxtts.audio.recording import Recording
from jaxtts.check.corpus import check_corpus
from jaxtts.check.verdict import Extent, judge_corpus
from jaxtts.corpus.speaker_names import find_speaker
from jaxtts.corpus.tables import sample_evenly
from jaxtts.data.annotations import Suspects
from jaxtts.data.prepare import describe_data
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.source import Source
from jaxtts.errors import InputError
from jaxtts.evaluation import judges
from jaxtts.io.paths import absolute
from jaxtts.pages import write_page
from jaxtts.pipeline.pictures import loss_curves
from jaxtts.pipeline.request import Request
from jaxtts.synthesis.voice import Voice, load_voice
from jaxtts.training.run import Run

_log = logging.getLogger(__name__)

REPORT, REVIEW = "report.html", "review.html"

_COMPARISONS, _MOST_SPEAKERS = 6, 12
_SUSPECTS_TO_HEAR = 10
_CLIPS_TO_EXAMINE = 60
_NOTABLE_MOS = 0.4  # Less may be chance, on so few sentences.
_COUNTING = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10."  # For a language that has no sample sentences.


class _Sample(NamedTuple):
    caption: str
    speaker: str | None
    speech: Recording


class _Scores(NamedTuple):
    speaker: str | None
    sentences: int
    voice_mos: float
    recorded_mos: float
    likeness: float


class _Model(NamedTuple):
    kind: str
    steps: int | None
    minutes: float
    devices: str
    losses: bytes
    plots: list[bytes]  # These show a recording and its text.


def write_pages(request: Request, data: PreparedData, runs: Sequence[Path], seconds: float) -> None:
    folder, work = request.out, request.work.folder
    voice, models, name = load_voice(folder), list(map(_model, runs)), absolute(folder).name
    unseen, suspects = data.split("test") + data.split("validation"), Suspects.find(data)
    pairs = list(_comparisons(voice, data, unseen or data.clips))
    scores = list(_scores(pairs)) if unseen and judges.are_installed() else []
    write_page(
        folder / REPORT,
        "voice.html",
        title=f"Voice {name}",
        verdict=_verdict(request.source, data, suspects, scores),
        minutes=seconds / 60,
        corpus=describe_data(data),
        samples=list(_own_samples(voice, data.tokenizer.language)),
        scores=scores,
        models=models,
    )
    clips = {clip.id: clip for clip in data.clips}
    worst = [clips[name] for name in (suspects.ids if suspects else ()) if name in clips]
    write_page(
        work / REVIEW,
        "review.html",
        title=f"Review of {name}",
        is_unseen=bool(unseen),
        pairs=pairs,
        models=models,
        suspects=suspects,
        worst=[(clip, _recording(data, clip)) for clip in worst[:_SUSPECTS_TO_HEAR]],
        skipped=data.skipped,
    )


def _verdict(
    source: Source, data: PreparedData, suspects: Suspects | None, scores: Sequence[_Scores]
) -> str:
    """Preparing has levelled and resampled the clips, so some are examined as they were given."""
    minutes, ids = collections.defaultdict[str, float](float), {clip.id for clip in data.clips}
    for clip in data.clips:
        minutes[clip.speaker] += data.seconds(clip) / 60
    sample = sample_evenly([item for item in source.items if item.id in ids], _CLIPS_TO_EXAMINE)
    findings = check_corpus(dataclasses.replace(source, read=list(sample), splits=None))
    extent = Extent(
        minutes, len(ids), len(data.skipped), len(ids & {*suspects.ids}) if suspects else 0
    )
    sentences = [judge_corpus(findings, extent).text] if findings.clips else []
    if scores:
        own, real = fmean(s.voice_mos for s in scores), fmean(s.recorded_mos for s in scores)
        sentences.insert(
            0,
            f"For sound quality, this voice scores {own:.1f} of 5, and its recordings {real:.1f}.",
        )
        if real - own > _NOTABLE_MOS:
            sentences.append("The voice falls short of its recordings, so try more --minutes.")
    return " ".join(sentences)


def _own_samples(voice: Voice, language: str) -> Iterator[_Sample]:
    """Each sentence and each speaker at least once. None comes from the corpus."""
    lines = importlib.resources.files("jaxtts.pipeline").joinpath("samples.txt").read_text("utf-8")
    rows = (line.partition(" ") for line in lines.splitlines())
    texts = [text for code, _, text in rows if code == language.partition("-")[0]] or [_COUNTING]
    speakers = voice.speakers[:_MOST_SPEAKERS] or [None]
    for turn in range(max(len(texts), len(speakers))):
        with contextlib.suppress(InputError):  # A voice with a small lexicon may lack the words.
            yield _sample(voice, texts[turn % len(texts)], speakers[turn % len(speakers)])


def _comparisons(
    voice: Voice, data: PreparedData, clips: Sequence[PreparedClip]
) -> Iterator[tuple[_Sample, Recording]]:
    for clip in _by_turns(clips)[: max(_COMPARISONS, len(voice.speakers[:_MOST_SPEAKERS]))]:
        try:
            sample = _sample(voice, clip.text, find_speaker(clip.speaker, voice.speakers))
            yield sample, _recording(data, clip)
        except InputError as error:
            _log.warning("The review has no sample of %s. %s", clip.id, error)


def _scores(pairs: Sequence[tuple[_Sample, Recording]]) -> Iterator[_Scores]:
    mos, likeness = judges.DistillMos(), judges.Likeness()
    for speaker in dict.fromkeys(sample.speaker for sample, _ in pairs):
        own = [(sample.speech, real) for sample, real in pairs if sample.speaker == speaker]
        spoken, recorded = zip(*own, strict=True)
        means = (fmean(mos(x.wave, x.sample_rate) for x in side) for side in (spoken, recorded))
        yield _Scores(speaker, len(own), next(means), next(means), likeness(spoken, recorded))


def _sample(voice: Voice, text: str, speaker: str | None) -> _Sample:
    speech = voice.say(text, speaker=speaker)
    caption = text if speaker is None else f"{speaker}: {text}"
    return _Sample(caption, speaker, Recording(speech.wave, speech.sample_rate))


def _recording(data: PreparedData, clip: PreparedClip) -> Recording:
    return Recording(data.wave(clip, data.sample_rate), data.sample_rate)


def _by_turns(clips: Sequence[PreparedClip]) -> list[PreparedClip]:
    """Each speaker's first clip, then each one's second, and so on."""
    turns: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)
    return sorted(clips, key=lambda clip: next(turns[clip.speaker]))


def _model(folder: Path) -> _Model:
    run = Run.load(folder)
    plots = sorted((folder / "plots").glob(f"*-{run.finished_at:07d}.png"))
    return _Model(
        kind=run.card["kind"],
        steps=run.finished_at,
        minutes=run.seconds / 60,
        devices=run.starts[-1]["devices"],
        losses=loss_curves(folder),
        plots=[path.read_bytes() for path in plots],
    )
