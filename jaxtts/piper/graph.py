"""A parallel voice with its vocoder as one ONNX graph, by running the code that `say` runs."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx

from jaxtts.audio import shaping
from jaxtts.audio.comb import Frames, apply_comb
from jaxtts.audio.source_filter import white_noise
from jaxtts.bundle.bundle import Bundle
from jaxtts.models.parallel_config import ParallelConfig, Prosody
from jaxtts.models.parallel_numpy import NumpyParallel
from jaxtts.piper import operations, spectra  # noqa: F401 (importing it adds its operations)
from jaxtts.piper.phonemes import PiperPhonemes, Reading
from jaxtts.piper.tensor import constant, graph_input, to_graph
from jaxtts.synthesis import intonation
from jaxtts.synthesis.acoustic.durations import limits
from jaxtts.synthesis.acoustic.parallel import stretched, with_care
from jaxtts.synthesis.concatenate import PHRASE_PAUSE
from jaxtts.synthesis.postfilter import Postfilter
from jaxtts.synthesis.synthesizer import levelled
from jaxtts.synthesis.vocoders.source_filter import SourceFilterVocoder, unbroken_octaves
from jaxtts.text.tokens import STRESS, TONES, is_phone

_EXAMPLES = "mˈama?", "mˈima nˈana, mˈuma nˈina mˈana mˈumi nˈumu."  # Only their lengths matter.
_NOISE_SAMPLES = 1 << 18  # After these, the noise repeats.
_LENGTH_SCALES = 0.1, 10.0
_IR_VERSION = 8  # Phones have old runtimes.


def voice_graph(
    model: Bundle, vocoder: SourceFilterVocoder, phonemes: PiperPhonemes, speakers: Sequence[int]
) -> onnx.ModelProto:
    """It has Piper's inputs and outputs. `speakers` has the model's row for each `sid`."""
    examples = [phonemes.ids_of(text)[None] for text in _EXAMPLES]
    ids, scales = graph_input("input", *examples), graph_input("scales", *np.ones((2, 3), "f4"))
    inputs = [ids, graph_input("input_lengths", *(np.array(x.shape[1:]) for x in examples)), scales]
    speaker = speakers[0]
    if len(speakers) > 1:
        inputs.append(sid := graph_input("sid", *np.zeros((2, 1), int)))
        speaker = constant(speakers)[sid[0]]
    weights = {name: constant(model.weights[name]) for name in sorted(model.weights)}
    model = dataclasses.replace(model, weights=weights)
    spec, length_scale = model.audio, np.clip(scales[1], *_LENGTH_SCALES)

    reading = phonemes(ids[0])
    frames, ends = _predict_frames(model, speaker, reading)
    frames, ends = stretched(frames, ends, ends * length_scale), ends * length_scale
    mel = apply_comb(frames, frames.octaves, spec)
    mel = Postfilter.of(model, speaker).denoise(mel, frames.octaves)
    wave = np.clip(levelled(_vocode(vocoder, mel, frames.hz), spec.sample_rate), -1, 1)

    pause = (PHRASE_PAUSE * spec.frame_rate * length_scale).astype(int)  # Piper adds none.
    wave = np.pad(wave, [(0, pause * spec.hop_length)])
    ends = np.append(ends[:-1].astype(int), mel.shape[0] + pause)
    outputs = {"output": wave[None, None], "durations": _frames_by_id(ids[0], reading, ends)}
    opsets = [onnx.helper.make_opsetid("", operations.OPSET)]
    graph = to_graph(inputs, outputs)
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _predict_frames(model: Bundle, speaker: Any, reading: Reading) -> tuple[Frames, Any]:
    """As `ParallelAcoustic` does. A graph cannot branch, so it draws each tune, and picks one."""
    network = NumpyParallel(model.config(ParallelConfig), model.weights, speaker)
    (rows, _, is_question, is_lively), rate = reading, model.audio.frame_rate

    def by_row(column: int, fact: Callable[[str], Any], dtype: type = bool) -> Any:
        return constant(list(map(fact, model.symbols.names)), dtype)[rows[:, column]]

    nucleus = intonation.Nucleus.of(by_row(0, is_phone), by_row(1, STRESS["ˈ"].__eq__))
    rises = is_question & ~by_row(2, set(TONES.values()).__contains__).any()

    x, plain = network.encode(rows)
    choices = zip(intonation.planned_rise(plain, nucleus), plain, strict=True)
    prosody = Prosody(*(np.where(rises, *choice) for choice in choices))
    seconds = with_care(prosody.durations / rate, nucleus.is_phone)
    durations = np.clip(seconds, *by_row(0, limits, np.float32).T) * rate
    count = durations.sum().astype(int)
    frames = network.decode(x, prosody._replace(durations=durations), count)

    octaves = np.where(is_lively, intonation.lively(frames), frames.octaves)
    octaves = np.where(is_question, intonation.raised(frames), octaves)
    octaves = np.where(rises, intonation.rising(frames, nucleus, durations), octaves)
    return frames._replace(octaves=octaves), np.append(durations.cumsum()[:-1], count)


def _vocode(vocoder: SourceFilterVocoder, mel: Any, hz: Any) -> Any:
    """In one piece, with the noise of seed 0."""
    octaves = unbroken_octaves(hz)
    cycles = shaping.pitch_by_sample(octaves, vocoder.spec)
    turns = np.cumsum(cycles, dtype=np.float64)
    turns -= turns[shaping.source_lead(vocoder.spec)]
    samples, draws = cycles.shape[0], white_noise(0, _NOISE_SAMPLES)
    laps = cycles.__array_namespace__().broadcast_to(draws, (samples // len(draws) + 1, len(draws)))
    sources = shaping.Sources(turns - np.rint(turns), cycles, laps.reshape(-1)[:samples], hz > 0)
    return vocoder.shape(mel, octaves, True, sources)


def _frames_by_id(ids: Any, reading: Reading, ends: Any) -> Any:
    """A row's frames all go to its first id."""
    places = ids.__array_namespace__().arange(ids.shape[0] + 1)
    rows_before = (reading.places < places[:, None]).sum(axis=1)
    return np.diff(np.append(0, ends)[rows_before]).astype(np.float32)[None]
