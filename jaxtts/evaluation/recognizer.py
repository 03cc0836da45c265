"""A speech recogniser from Hugging Face, to measure how intelligible a voice is."""

import importlib.util
from typing import Any

import numpy as np

from jaxtts.audio.resampling import resample
from jaxtts.errors import InputError
from jaxtts.legacy.recognizers import loading, whisper_code

# It has no language model, which would turn a mumble into the likely word.
ENGLISH_RECOGNIZER = "facebook/wav2vec2-base-960h"

_MARGIN_SECONDS = 0.2  # Of silence. Recognisers miss words that start at the first sample.


def check_installed() -> None:
    packages = "torch", "transformers", "jiwer", "speechmos", "onnxruntime", "librosa"
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"Evaluation needs {', '.join(missing)}. "
            "In the jaxtts folder, run `pip install '.[evaluate]'`."
        )


class Recognizer:
    """`model` is a name on the Hugging Face hub, or a folder."""

    def __init__(self, model: str, language: str) -> None:
        with loading(model, f"the recogniser {model}") as transformers:
            self._pipeline = transformers.pipeline(
                "automatic-speech-recognition", model, trust_remote_code=False
            )
        self._options: dict[str, Any] = {}
        generation = getattr(self._pipeline.model, "generation_config", None)
        if getattr(generation, "is_multilingual", False):  # Whisper would guess the language.
            known = [token.strip("<|>") for token in getattr(generation, "lang_to_id", {})]
            code = whisper_code(language, known, model)
            self._options = {"generate_kwargs": {"language": code, "task": "transcribe"}}

    def __call__(self, wave: np.ndarray, sample_rate: int) -> str:
        rate = self._pipeline.feature_extractor.sampling_rate
        wave = np.pad(resample(wave, sample_rate, rate), round(_MARGIN_SECONDS * rate))
        return self._pipeline(wave, **self._options)["text"].strip()
