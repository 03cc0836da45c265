"""Kokoro-82M (hexgrad, Apache-2.0), under onnxruntime. It reads our own front end's phonemes."""

import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.data.token_prosody import TokenProsody
from jaxtts.errors import InputError
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import PUNCTUATION, SIGNS, SILENCE, WORD_END, is_pause

HUB_NAME = "onnx-community/Kokoro-82M-v1.0-ONNX"
SAMPLE_RATE = 24000

_STYLE_SHAPE = 510, 256  # A row for each number of phonemes.
_PLAN = ["/encoder/Round_output_0", "/encoder/F0_proj/Conv_output_0"]  # Durations, and pitch.
_DURATION_RATE = 40  # Frames a second. The pitch has twice as many.
_HEARD_SHARE, _MOST_HEARD = 0.3, 0.045  # Of a sign's duration, and in seconds.
_EARLY_AFTER_PAUSE = 0.06
_SPELLINGS = {**SIGNS, WORD_END: " ", SILENCE: "", **{t: f"{m} " for m, t in PUNCTUATION.items()}}
# Kokoro learned one letter for each diphthong and affricate, and few length signs in US English.
_SOUNDS = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "dʒ": "ʤ", "tʃ": "ʧ", "əl": "ᵊl", "n̩": "ᵊn"}
_SOUNDS |= {"r": "ɹ", "x": "k", "ɬ": "l"}
_BY_ACCENT = {
    "en-us": {"oʊ": "O", "o": "ɔ", "ɚ": "əɹ", "ɜː": "ɜɹ", "ː": "", "ɾ": "T", "ʔ": "t"},
    "en-gb": {"əʊ": "Q", "eə": "ɛː", "iə": "ɪə"},
}


class Kokoro:
    """`model` and `styles` are each a folder, or a name on the Hugging Face hub.

    The model has `onnx/model.onnx` and `tokenizer.json`. The styles are `NAME.bin`, for speakers
    such as `af_heart`, and may lie in a folder `voices`.
    """

    def __init__(self, model: str = HUB_NAME, styles: str = HUB_NAME) -> None:
        self._styles, self._graph = styles, _file(model, "onnx/model.onnx")
        self._ids = json.loads(_file(model, "tokenizer.json").read_bytes())["model"]["vocab"]

    def __call__(self, text: str, speaker: str) -> np.ndarray:
        inputs, _ = self._inputs(tokens_of(text, speaker), speaker, text)
        return self._whole.run(None, inputs)[0].ravel()

    def prosody(self, text: str, speaker: str) -> TokenProsody:
        """How it would read the text. With no audio to make, this is 15 times as fast."""
        tokens = tokens_of(text, speaker)
        inputs, owners = self._inputs(tokens, speaker, text)
        frames, hz = (output.ravel() for output in self._planner.run(None, inputs))
        seconds = frames / _DURATION_RATE
        last = np.searchsorted(owners, np.arange(len(tokens)), "right")  # Each token's last sign.
        # Its sounds come earlier than its durations say, and the last before a pause holds the
        # pause. This rule puts the ends of words within about 20 ms of our aligner's.
        early = (seconds - np.minimum(_HEARD_SHARE * seconds, _MOST_HEARD))[last]
        early[list(map(is_pause, tokens))] = _EARLY_AFTER_PAUSE
        ends = np.maximum.accumulate(np.maximum(seconds.cumsum()[last] - early, 0))
        return TokenProsody.measured(tokens, ends, hz, 2 * _DURATION_RATE)

    def _inputs(self, tokens: Sequence[str], speaker: str, text: str) -> tuple[dict, list[int]]:
        """With the index of the token that each of its signs comes from."""
        signs = [pair for pair in spelled(tokens, accent_of(speaker)) if pair[0] in self._ids]
        if not 0 < len(signs) <= _STYLE_SHAPE[0]:
            raise InputError(f"Kokoro reads 1 to {_STYLE_SHAPE[0]} sounds. Change {text[:40]!r}.")
        ids = [0, *(self._ids[sign] for sign, _ in signs), 0]
        style = read_style(self._styles, speaker)[len(signs) - 1]
        inputs = {"input_ids": [ids], "style": style[None], "speed": np.ones(1, "f4")}
        return inputs, [owner for _, owner in signs]

    @functools.cached_property
    def _whole(self) -> Any:
        return _session(self._graph)

    @functools.cached_property
    def _planner(self) -> Any:
        import onnx

        graph = onnx.load(self._graph)
        inputs = [value.name for value in graph.graph.input]
        return _session(
            onnx.utils.Extractor(graph).extract_model(inputs, _PLAN).SerializeToString()
        )


def _session(graph: Path | bytes) -> Any:
    import joblib
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = joblib.cpu_count()  # By itself, it ignores `taskset`.
    return onnxruntime.InferenceSession(graph, options)


def accent_of(speaker: str) -> str:
    """The first letter of a speaker's name tells it."""
    return "en-gb" if speaker.startswith("b") else "en-us"


def tokens_of(text: str, speaker: str) -> tuple[str, ...]:
    return Tokenizer(language=accent_of(speaker))(text).tokens


def spelled(tokens: Sequence[str], accent: str) -> list[tuple[str, int]]:
    """Kokoro's signs for our tokens, each with the index of its token."""
    sounds = _SOUNDS | _BY_ACCENT[accent]
    pattern = re.compile("|".join(sorted(sounds, key=len, reverse=True)))
    signs = [
        (sign, index)
        for index, token in enumerate(tokens)
        for sign in _SPELLINGS.get(token, pattern.sub(lambda found: sounds[found[0]], token))
    ]
    unwanted = re.finditer(r" (?=[?!.;:,]|$)|ɹ(?=ɹ)", "".join(sign for sign, _ in signs))
    places = {found.start() for found in unwanted}
    return [pair for place, pair in enumerate(signs) if place not in places]


@functools.cache
def read_style(styles: str, speaker: str) -> np.ndarray:
    name = f"{speaker}.bin"
    path = _file(styles, name if Path(styles, name).is_file() else f"voices/{name}")
    vectors = np.fromfile(path, np.float32)
    if vectors.size < np.prod(_STYLE_SHAPE) or vectors.size % _STYLE_SHAPE[1]:
        raise InputError(f"{path} is no style of Kokoro's. Download it again.")
    return vectors.reshape(-1, _STYLE_SHAPE[1])


def _file(source: str, name: str) -> Path:
    if Path(source).is_dir():
        if not (path := Path(source, name)).is_file():
            raise InputError(f"{path} is missing. Check the name, or give another folder.")
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, name))
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0][:100]
        raise InputError(f"Cannot get {name} from {source} ({cause}). Give a folder.") from None
