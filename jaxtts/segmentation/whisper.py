"""Whisper (Radford et al., 2022), decoded greedily, so that each token's probability is at hand."""

import importlib.util
from typing import Any

import msgspec
import numpy as np

from jaxtts.errors import InputError
from jaxtts.legacy.torch_file import check_safe_torch

DEFAULT_MODEL = "openai/whisper-small"
SAMPLE_RATE = 16000

_CODES = {"cmn": "zh", "nb": "no"}  # Whisper's for espeak-ng's, where they differ.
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
        check_safe_torch(name)
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            if transformers.AutoConfig.from_pretrained(
                name, trust_remote_code=False
            ).model_type != ("whisper"):
                raise ValueError("it is another kind of model")
            self._processor = transformers.WhisperProcessor.from_pretrained(name)
            model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
        except (OSError, ValueError, KeyError) as error:
            cause = str(error).strip().partition("\n")[0][:160]
            raise InputError(
                f"Cannot load {name} as Whisper ({cause}). "
                "Check its name and the network, or give --recognizer a folder."
            ) from None
        self._name, self._model = name, model.to(torch.float32).eval().requires_grad_(False)
        self._settings, self._tokenizer = model.generation_config, self._processor.tokenizer
        tokens = getattr(self._settings, "lang_to_id", None) or {}  # An English model has none.
        self._languages = {token.strip("<|>"): number for token, number in tokens.items()}

    def language(self, waves: list[np.ndarray]) -> str:
        """The likeliest for all the waves, as espeak-ng calls it."""
        if not self._languages:
            return "en"
        start, ids = [self._settings.decoder_start_token_id], list(self._languages.values())
        votes = sum(self._step(self._encode(wave), start)[0][ids].softmax(0) for wave in waves)
        code = list(self._languages)[int(np.argmax(votes))]
        return {theirs: ours for ours, theirs in _CODES.items()}.get(code, code)

    def __call__(self, wave: np.ndarray, language: str) -> Transcript:
        """The wave is at 16 kHz, and lasts at most 30 s."""
        fresh, encoded, cache = self._prompt(language), self._encode(wave), None
        tokens: list[int] = []
        unsure = []
        for _ in range(self._model.config.max_target_positions - len(fresh)):
            logits, cache = self._step(encoded, fresh, cache)
            logits[list(self._settings.suppress_tokens or [])] = -np.inf
            chances, rivals = logits[: self._tokenizer.eos_token_id + 1].softmax(0).topk(_RIVALS)
            if (best := int(rivals[0])) == self._tokenizer.eos_token_id:
                break
            tokens += (fresh := [best])
            # To waver between "The" and "the" is no doubt about the word.
            spellings = [self._text([int(rival)]).lower() for rival in rivals]
            chance = float(chances[[spelling == spellings[0] for spelling in spellings]].sum())
            if chance < _UNSURE and any(map(str.isalnum, spellings[0])):
                unsure.append((len(self._text(tokens)) - 1, round(chance, 3)))
        return Transcript(self._text(tokens), unsure)

    def _prompt(self, language: str) -> list[int]:
        code, settings = language.partition("-")[0], self._settings
        if (code := _CODES.get(code, code)) not in (self._languages or ["en"]):
            raise InputError(f"{self._name} does not know {language}. Give another --recognizer.")
        task = [self._languages[code], settings.task_to_id["transcribe"]] if self._languages else []
        plain = self._tokenizer.convert_tokens_to_ids("<|notimestamps|>")
        return [settings.decoder_start_token_id, *task, plain]

    def _encode(self, wave: np.ndarray) -> Any:
        mel = self._processor(wave, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        return self._model.get_encoder()(mel)

    def _step(self, encoded: Any, tokens: list[int], cache: Any = None) -> tuple[Any, Any]:
        """The logits of the next token, and the cache to go on with."""
        import torch

        inputs = {"decoder_input_ids": torch.tensor([tokens]), "past_key_values": cache}
        output = self._model(encoder_outputs=encoded, use_cache=True, **inputs)
        return output.logits[0, -1], output.past_key_values

    def _text(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens).strip()
