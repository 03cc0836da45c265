"""Scores voices beside Piper on the same sentences, and a corpus's own recordings.

python benchmarks/voice_quality.py voices VOICE... [--speakers A,B] [--styles DIR] [--nopiper]
python benchmarks/voice_quality.py choices VOICE
python benchmarks/voice_quality.py sampling GPT_VOICE [NAME...]
python benchmarks/voice_quality.py recordings DATA [--recognizer MODEL] [--clips 200]
python benchmarks/voice_quality.py vocoders DATA [VOCODER...] [--split test] [--clips 40]
python benchmarks/voice_quality.py codes DATA DVAE... [--vocoder NAME] [--split test]

It needs the extras `evaluate` and `bench`, and `judges.txt`. DATA is prepared data. For `voices`, a
VOICE may also be an exported `.onnx` file.
"""

import functools
import itertools
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import fire
import numpy as np
from speaking_speed import piper_model

from jaxtts import Speech, Voice, load_voice
from jaxtts.audio.mel import compute_mels
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.evaluation.score import Evaluator
from jaxtts.io.textfile import read_lines
from jaxtts.kinds import named_vocoders, untrained_vocoders
from jaxtts.pipeline.base_voice import DISTILLED
from jaxtts.pipeline.models import open_bundle, open_vocoder
from jaxtts.recipes.inspection import choose_clips
from jaxtts.synthesis import postfilter
from jaxtts.synthesis.acoustic import gpt, parallel
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.acoustic.codec import Codec
from jaxtts.synthesis.acoustic.decoding import Sampling
from jaxtts.synthesis.vocoders.base import VocoderChoice
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.teacher.kokoro import SAMPLE_RATE, Kokoro

SENTENCES = Path(__file__).parent / "sentences_test.txt"
DEVELOPMENT = SENTENCES.with_name("sentences_development.txt")
UNDONE = {
    "No ripple": (postfilter, ["_RIPPLE_GAIN"]),
    "No sharpening": (postfilter, ["_STRETCH", "_FORMANT_GAIN", "_ONSET_GAIN"]),
    "The room left in": (postfilter, ["_ROOM_CUT", "_RUMBLE_CUT"]),
    "No care": (parallel, ["_CARE"]),
}
SAMPLINGS = {
    "plain": Sampling(),
    "warm": Sampling(temperature=0.7, top_p=0.9),
    "cool": Sampling(temperature=0.4, top_p=0.9),
    "greedy": Sampling(temperature=0),
    "beams": Sampling(beams=4),
}


def piper_speaker(model: str) -> Callable[[str], Speech]:
    from piper import PiperVoice

    voice = PiperVoice.load(model)

    def say(text: str) -> Speech:
        waves = [chunk.audio_float_array for chunk in voice.synthesize(text)]
        return Speech(np.concatenate(waves), voice.config.sample_rate)

    return say


def kokoro_speech(kokoro: Kokoro, speaker: str, text: str) -> Speech:
    return Speech(kokoro(text, speaker), SAMPLE_RATE)


def report(
    name: str, judges: Evaluator, texts: Sequence[str], speak: Callable, inputs: Sequence
) -> None:
    speak(inputs[0])  # Loading is not timed.
    began = time.perf_counter()
    spoken = [speak(item) for item in inputs]
    speed = sum(len(s.wave) / s.sample_rate for s in spoken) / (time.perf_counter() - began)
    print(f"{name}: {summary(judges(texts, spoken))}, {speed:.0f} times real time", flush=True)


def summary(score: Mapping[str, Any]) -> str:
    errors = f"word errors {score['word_error_rate']:.2%} of {score['words']}"
    return f"{errors}, DNSMOS {score['dnsmos_p808']:.3f}, Distill-MOS {score['distill_mos']:.3f}"


def voices(
    *folders: str,
    lines: str = str(SENTENCES),
    count: int | None = None,
    speakers: Sequence[str] = (),
    piper: bool = True,
    styles: str | None = None,
) -> None:
    """With `styles`, a folder or hub name, Kokoro reads too, as each speaker that is its own."""
    texts, judges = [line for _, line in read_lines(Path(lines))][:count], Evaluator(None, "en-us")
    names = [speakers] if isinstance(speakers, str) else speakers
    for folder, name in itertools.product(folders, names or [""]):
        if folder.endswith(".onnx"):
            report(f"{folder} under Piper", judges, texts, piper_speaker(folder), texts)
            continue
        say = functools.partial(load_voice(folder).say, speaker=name or None)
        report(f"{folder} {name}", judges, texts, say, texts)
    if styles:
        kokoro = Kokoro(styles=styles)
        for name in filter(DISTILLED.__contains__, names or list(DISTILLED)[:1]):
            read = functools.partial(kokoro_speech, kokoro, name)
            report(f"Kokoro {name}", judges, texts, read, texts)
    if piper:
        report("Piper", judges, texts, piper_speaker(piper_model()), texts)


def choices(folder: str) -> None:
    """The voice on the development sentences, with one of its choices undone at a time."""
    texts = [line for _, line in read_lines(DEVELOPMENT)]
    parts, judges = VoiceModels.load(Path(folder)), Evaluator(None, "en-us")
    report("As it is", judges, texts, Voice(parts).say, texts)
    for name in untrained_vocoders():
        report(name, judges, texts, Voice(parts.with_vocoder(VocoderChoice(name))).say, texts)
    for name, (module, constants) in UNDONE.items():
        with mock.patch.dict(vars(module), dict.fromkeys(constants, 0.0)):
            report(name, judges, texts, Voice(parts).say, texts)


def sampling(folder: str, *names: str) -> None:
    """A GPT voice on the development sentences, with each way of choosing its codes."""
    texts, judges = [line for _, line in read_lines(DEVELOPMENT)], Evaluator(None, "en-us")
    for name in names or SAMPLINGS:
        own = functools.partial(gpt.CodeGenerator, sampling=SAMPLINGS[name])
        with mock.patch.object(gpt, "CodeGenerator", own):
            spoken = list(map(load_voice(folder).say, texts))
        stopped = f"{sum(speech._stopped for speech in spoken)} of {len(texts)} stopped"
        print(f"{name}: {summary(judges(texts, spoken))}, {stopped}", flush=True)


def sample(clips: Sequence[PreparedClip], count: int) -> Sequence[PreparedClip]:
    return clips[:: max(len(clips) // count, 1)][:count]


def recordings(data: str, recognizer: str | None = None, clips: int = 200) -> None:
    prepared = PreparedData(Path(data))
    chosen, rate = sample(prepared.clips, clips), prepared.sample_rate
    judges = Evaluator(recognizer, prepared.tokenizer.language)
    texts = [clip.text for clip in chosen]
    report(data, judges, texts, lambda clip: Speech(prepared.wave(clip, rate), rate), chosen)


def vocoders(data: str, *names: str, split: str = "all", clips: int = 40) -> None:
    """Each vocoder on the true mels of the recordings, and for "recordings", those themselves."""
    prepared, pitch = PreparedData(Path(data)), Bundle.load(shipped.PITCH)
    chosen, judges = (
        sample(choose_clips(prepared, split, None, None), clips),
        Evaluator(None, "en-us"),
    )
    for name in names or named_vocoders():
        choice = None if name == "recordings" else open_vocoder(name)
        spec = (choice.bundle if choice and choice.bundle else pitch).audio
        waves = [prepared.wave(clip, spec.sample_rate) for clip in chosen]
        mels = list(compute_mels(waves, spec))
        if choice:
            vocoder = choice.load(spec, pitch)
            waves = [np.concatenate(list(vocoder([AcousticOutput(mel)], 0))) for mel in mels]
        pairs = zip(mels, compute_mels(waves, spec), strict=True)
        error = np.concatenate([np.abs(made[: len(true)] - true) for true, made in pairs]).mean()
        score = judges([clip.text for clip in chosen], [Speech(w, spec.sample_rate) for w in waves])
        print(f"{name}: mel error {error:.3f}, {summary(score)}", flush=True)


def codes(data: str, *models: str, vocoder: str = "harmonic", split: str = "test") -> None:
    """One vocoder on the true mels of held-out clips, and on those that went through each VAE."""
    prepared, judges = PreparedData(Path(data)), Evaluator(None, "en-us")
    chosen = choose_clips(prepared, split, None, None)
    codecs = [Codec(open_bundle(Path(model))) for model in models]
    spec = codecs[0].spec
    speaker = open_vocoder(vocoder).load(spec, Bundle.load(shipped.PITCH))
    mels = list(compute_mels((prepared.wave(clip, spec.sample_rate) for clip in chosen), spec))

    def judged(mels: Sequence[np.ndarray]) -> str:
        waves = (np.concatenate(list(speaker([AcousticOutput(mel)], 0))) for mel in mels)
        spoken = [Speech(wave, spec.sample_rate) for wave in waves]
        return summary(judges([clip.text for clip in chosen], spoken))

    print(f"True mels: {judged(mels)}", flush=True)
    for model, codec in zip(models, codecs, strict=True):
        found = [codec.encode(mel) for mel in mels]
        every = np.concatenate(found)
        used = f"{len(set(every))} of {codec.size} codes in {len(every)} steps"
        print(f"{model}: {judged([codec.decode(own).mel for own in found])}, {used}", flush=True)


if __name__ == "__main__":
    verbs = voices, choices, sampling, recordings, vocoders, codes
    fire.Fire({verb.__name__: verb for verb in verbs})
