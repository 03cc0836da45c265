"""A speech recogniser from Hugging Face, to measure how intelligible a voice is."""

import importlib.util
from typing import Any

import numpy as np

from jaxtts.audio.resampling import resample
from jaxtts.errors import InputError
from jaxtts.legacy.torch_file import check_safe_torch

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
        check_safe_torch(model)
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._pipeline = transformers.pipeline(
                "automatic-speech-recognition", model, trust_remote_code=False
            )
        except (OSError, ValueError, KeyError) as error:
            cause = str(error).strip().partition("\n")[0][:160]
            raise InputError(
                f"Cannot load the recogniser {model} ({cause}). "
                "Check its name and the network, or give --recognizer a folder."
            ) from None
        self._options: dict[str, Any] = {}
        generation = getattr(self._pipeline.model, "generation_config", None)
        if getattr(generation, "is_multilingual", False):  # Whisper would guess the language.
            code = language.partition("-")[0]
            code = {"cmn": "zh", "nb": "no"}.get(code, code)
            if f"<|{code}|>" not in getattr(generation, "lang_to_id", {}):
                raise InputError(f"{model} does not know {language}. Give another --recognizer.")
            self._options = {"generate_kwargs": {"language": code, "task": "transcribe"}}

    def __call__(self, wave: np.ndarray, sample_rate: int) -> str:
        rate = self._pipeline.feature_extractor.sampling_rate
        wave = np.pad(resample(wave, sample_rate, rate), round(_MARGIN_SECONDS * rate))
        return self._pipeline(wave, **self._options)["text"].strip()
