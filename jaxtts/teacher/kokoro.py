"""Kokoro-82M (hexgrad, Apache-2.0), under onnxruntime. It reads our own front end's phonemes."""

import functools
import json
import re
from pathlib import Path

import numpy as np

from jaxtts.errors import InputError
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import PUNCTUATION, SIGNS, SILENCE, WORD_END

HUB_NAME = "onnx-community/Kokoro-82M-v1.0-ONNX"
SAMPLE_RATE = 24000

_STYLE_SHAPE = 510, 256  # A row for each number of phonemes.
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
        import joblib
        import onnxruntime

        self._styles = styles
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = joblib.cpu_count()  # By itself, it ignores `taskset`.
        self._session = onnxruntime.InferenceSession(_file(model, "onnx/model.onnx"), options)
        self._ids = json.loads(_file(model, "tokenizer.json").read_bytes())["model"]["vocab"]

    def __call__(self, text: str, speaker: str) -> np.ndarray:
        ids = [self._ids[sign] for sign in phonemes(text, accent_of(speaker)) if sign in self._ids]
        if not 0 < len(ids) <= _STYLE_SHAPE[0]:
            raise InputError(f"Kokoro reads 1 to {_STYLE_SHAPE[0]} sounds. Change {text[:40]!r}.")
        style = read_style(self._styles, speaker)[len(ids) - 1]
        inputs = {"input_ids": [[0, *ids, 0]], "style": style[None], "speed": np.ones(1, "f4")}
        return self._session.run(None, inputs)[0].ravel()


def accent_of(speaker: str) -> str:
    """The first letter of a speaker's name tells it."""
    return "en-gb" if speaker.startswith("b") else "en-us"


def phonemes(text: str, accent: str) -> str:
    """As Kokoro spells them."""
    sounds = _SOUNDS | _BY_ACCENT[accent]
    pattern = re.compile("|".join(sorted(sounds, key=len, reverse=True)))
    spelled = (
        _SPELLINGS[token] if token in _SPELLINGS else pattern.sub(lambda m: sounds[m[0]], token)
        for token in Tokenizer(language=accent)(text).tokens
    )
    return re.sub(r" (?=[?!.;:,])|ɹ(?=ɹ)", "", "".join(spelled)).strip()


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
