"""An acoustic model that a user wrote. Its bundle names the class, and the user names the file."""

import sys
import traceback
import types
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import CUSTOM, Bundle, Card
from jaxtts.bundle.fixed_shapes import batch_of_one
from jaxtts.bundle.networks import jit_with_network, with_bundle_weights
from jaxtts.config import flatten, from_dict
from jaxtts.errors import InputError, some
from jaxtts.io.storage import digest
from jaxtts.layers import Mode
from jaxtts.synthesis.acoustic.base import Acoustic, AcousticOutput, Bundles
from jaxtts.synthesis.acoustic.durations import Durations
from jaxtts.synthesis.options import Controls

_LEAST_VOCABULARY = 256  # So that `--init` has rows for new symbols. Stored weights depend on it.
_CURE = "Give --code the script as it was when it trained this voice."


class AcousticModel(nnx.Module):
    """Subclass this, with these four methods, for a model that trains and speaks.

    Durations are in frames, and need not be whole. Both they and the masks are padded.
    """

    def __init__(self, config: Any, vocab_size: int, audio: AudioSpec, *, rngs: nnx.Rngs) -> None:
        """`config` is the settings' `model`. Annotate it with its class, by which it is loaded."""
        raise NotImplementedError

    def durations(
        self, tokens: Int[Array, "batch tokens"], mask: Bool[Array, "batch tokens"], mode: Mode
    ) -> Float[Array, "batch tokens"]:
        """How long to speak each token."""
        raise NotImplementedError

    def mel(self, batch: dict[str, Any], mode: Mode) -> Float[Array, "batch frames mels"]:
        """The log-mel to speak, from `tokens`, `token_mask`, `durations` and `frame_mask`."""
        raise NotImplementedError

    def loss(self, batch: dict[str, Any], mode: Mode) -> Mapping[str, Any]:
        """Each `Term` by name. The batch also has the true `mel`, its `wave` and any features."""
        raise NotImplementedError


def custom_kind(model: type[AcousticModel]) -> str:
    """Refuses a class that could be trained, but then not loaded or not speak."""
    methods = "__init__", "durations", "mel", "loss"
    if lacking := [n for n in methods if getattr(model, n) is getattr(AcousticModel, n)]:
        raise InputError(f"{model.__name__} lacks {some(lacking)}. See docs/experiments.md.")
    config_class(model)
    return CUSTOM + model.__name__


def config_class(model: type[AcousticModel]) -> type:
    annotation = typing.get_type_hints(model.__init__).get("config")
    if not hasattr(annotation, "__dataclass_fields__"):
        raise InputError(
            f"{model.__name__} does not say what its config is. "
            "Annotate the `config` of its __init__ with the dataclass of its sizes."
        )
    return typing.cast(type, annotation)


def build_model(model: type[AcousticModel], card: Card, rngs: nnx.Rngs) -> AcousticModel:
    assert card.symbols and card.audio
    config: Any = from_dict(config_class(model), card.model)
    return model(config, max(len(card.symbols), _LEAST_VOCABULARY), card.audio, rngs=rngs)


class CustomAcoustic(Acoustic):
    applies = ("speed",)

    def __init__(self, bundles: Bundles, code: Path | None = None) -> None:
        bundle = bundles["acoustic"]
        self._symbols, self._spec = bundle.symbols, bundle.audio
        model = _load_class(bundle, code)
        network = with_bundle_weights(
            lambda rngs: build_model(model, bundle.card, rngs), bundle, str(code), _CURE
        )
        self._durations = jit_with_network(
            lambda net, tokens, mask, seed: net.durations(tokens, mask, Mode.seeded(seed)), network
        )
        self._mel = jit_with_network(
            lambda net, batch, seed: net.mel(batch, Mode.seeded(seed)), network
        )

    def __call__(self, tokens: Sequence[str], controls: Controls) -> AcousticOutput:
        rate, rows = self._spec.frame_rate, [self._symbols.names.index(t) for t in tokens]
        ids, mask = batch_of_one(np.array(rows, np.int32))
        seconds = np.asarray(self._durations(ids, mask, controls.seed))[0, : len(tokens)] / rate
        durations = Durations(seconds, tokens, controls, rate)
        padded, frame_mask = durations.padded()
        batch = {"tokens": ids, "token_mask": mask, "durations": padded, "frame_mask": frame_mask}
        mel = np.asarray(self._mel(batch, controls.seed))[0, : durations.total]
        return AcousticOutput(mel, ends=durations.ends)

    @staticmethod
    def provides(cards: Mapping[str, Card]) -> set[str]:
        return {"ends"}


def _load_class(bundle: Bundle, code: Path | None) -> type[AcousticModel]:
    name = bundle.card.kind.removeprefix(CUSTOM)
    if code is None:
        raise InputError(
            f"{bundle.source} needs the class {name}, and a voice holds no code. "
            "Add --code FILE.py (in Python, code=) to run the script that defines it."
        )
    model = getattr(_run_script(code), name, None)
    if not (isinstance(model, type) and issubclass(model, AcousticModel)):
        raise InputError(f"{code} has no acoustic model called {name}. {_CURE}")
    custom_kind(model)
    if odd := flatten(bundle.card.model).keys() - flatten(config_class(model)()).keys():
        raise InputError(f"{code} has no setting {some(sorted(odd))} for {name}. {_CURE}")
    return model


def _run_script(code: Path) -> types.ModuleType:
    """Runs the file as an import would, so that its `main` does not start."""
    if not code.is_file():
        raise InputError(f"There is no file {code}. {_CURE}")
    module = types.ModuleType(f"jaxtts_code_{digest(str(code))}")
    module.__file__ = str(code)
    sys.modules[module.__name__] = module  # Dataclasses and annotations look for it there.
    sys.path.insert(0, str(code.parent))  # For the files beside it, as when it trained.
    try:
        exec(compile(code.read_bytes(), str(code), "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(code)]
        place = f" at line {lines[-1]}" if lines else ""
        raise InputError(
            f"{code} failed{place}, with {type(error).__name__}: {error}. {_CURE}"
        ) from error
    finally:
        sys.path.remove(str(code.parent))
    return module
