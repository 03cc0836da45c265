"""Whisper (Radford et al., 2022), decoded greedily, so that each token's probability is at hand."""

import importlib.util
import statistics
from typing import Any

import msgspec
import numpy as np

from jaxtts.errors import InputError
from jaxtts.legacy.recognizers import WHISPER_CODES, loading, whisper_code

DEFAULT_MODEL = "openai/whisper-small"
SAMPLE_RATE = 16000

_RIVALS = 8
_UNSURE = 0.6


class Transcript(msgspec.Struct):
    text: str
    unsure: list[tuple[int, float]]  # A place in the text, and the probability of its token.


def check_installed() -> None:
    if not all(map(importlib.util.find_spec, ["torch", "transformers"])):
        raise InputError(
            "Recordings without text need Whisper. In the jaxtts folder, run "
            "`pip install '.[transcribe]'`. Or give a text file after the recording."
        )


class Whisper:
    """`name` is that of a model on the Hugging Face hub, or a folder."""

    def __init__(self, name: str) -> None:
        with loading(name, f"{name} as Whisper") as transformers:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.model_type != "whisper":
                raise ValueError(f"it is a {config.model_type} model")
            self._processor = transformers.WhisperProcessor.from_pretrained(name)
            model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
        self._name, self._model = name, model.float()
        tokens = getattr(model.generation_config, "lang_to_id", None) or {}  # English ones lack it.
        self._languages = {number: token.strip("<|>") for token, number in tokens.items()}

    def language(self, waves: list[np.ndarray]) -> str:
        """That of most of the waves, as espeak-ng calls it."""
        if not self._languages:
            return "en"
        heard = (self._model.detect_language(self._mel(wave)).item() for wave in waves)
        code = self._languages[statistics.mode(heard)]
        return {theirs: ours for ours, theirs in WHISPER_CODES.items()}.get(code, code)

    def __call__(self, wave: np.ndarray, language: str) -> Transcript:
        """The wave is at 16 kHz, and lasts at most 30 s."""
        code = whisper_code(language, self._languages.values() or ["en"], self._name)
        tokens, unsure = list[int](), list[tuple[int, float]]()

        def note_choice(_: Any, logits: Any) -> Any:
            chances, rivals = logits[0].softmax(0).topk(_RIVALS)
            tokens.append(int(rivals[0]))
            # To waver between "The" and "the" is no doubt about the word.
            spellings = [self._text([int(rival)]).lower() for rival in rivals]
            chance = float(chances[[spelling == spellings[0] for spelling in spellings]].sum())
            if chance < _UNSURE and any(map(str.isalnum, spellings[0])):
                unsure.append((len(self._text(tokens)) - 1, round(chance, 3)))
            return logits

        task = {"language": code, "task": "transcribe"} if self._languages else {}
        greedy = {"num_beams": 1, "do_sample": False, "force_unique_generate_call": True}
        self._model.generate(self._mel(wave), logits_processor=[note_choice], **task, **greedy)
        return Transcript(self._text(tokens), unsure)

    def _mel(self, wave: np.ndarray) -> Any:
        wave = wave / (2 * np.abs(wave).max() + 1e-9)  # It is a little deaf to quiet speech.
        return self._processor(wave, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features

    def _text(self, tokens: list[int]) -> str:
        return self._processor.tokenizer.decode(tokens, skip_special_tokens=True).strip()
