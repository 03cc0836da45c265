"""Times the MelGAN and HiFi-GAN generators beside their PyTorch twins, on mels of a few lengths.

python benchmarks/vocoding_speed.py [MODEL...] [--rounds N] [--eager]

The weights are fresh, as they do not change the speed. The peer has its weight norm removed, and is
the faster of eager PyTorch and `torch.compile`.
"""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import race
from worker import Worker

from jaxtts.cli.runner import run
from jaxtts.errors import InputError, JaxttsError, suggest
from jaxtts.synthesis.acoustic.base import AcousticOutput

MODELS = {"melgan": "paper", "hifigan": "v1", "hifigan-v2": "v2"}
FRAMES = 131, 260, 347, 523, 782  # From 1.5 to 9 seconds.
_MELGAN_SILENCE = 10  # Frames that the original adds at the end.


class Side:
    generate: Callable[[np.ndarray], np.ndarray]

    def waves(self) -> list[np.ndarray]:
        random = np.random.RandomState(0)
        return [self.generate(random.normal(-5, 2, (count, 80)).astype("f4")) for count in FRAMES]


class Ours(Side):
    def __init__(self, model: str) -> None:
        from flax import nnx

        from jaxtts import models
        from jaxtts.bundle.bundle import Bundle, Card
        from jaxtts.bundle.networks import get_weights
        from jaxtts.recipes.catalog import find_recipe
        from jaxtts.recipes.recipe import initialized
        from jaxtts.synthesis.vocoders.gan import GanVocoder

        kind = model.partition("-")[0]
        settings: Any = find_recipe(kind).presets[MODELS[model]]
        design: Any = models.MelGan if kind == "melgan" else models.HifiGan
        network: nnx.Module = initialized(lambda rngs: design(settings.model, 80, rngs=rngs), 0)
        weights = {name: np.asarray(x) for name, x in get_weights(network).items()}
        card = Card(kind, dataclasses.asdict(settings.model), settings.audio)
        bundle = Bundle(card, weights, {})
        generator = GanVocoder(bundle.audio, bundle)
        self.generate = lambda mel: np.concatenate(list(generator([AcousticOutput(mel)])))
        self.job = lambda: (kind, card.model, weights, settings.audio.silence)


class Theirs(Side):
    def __init__(
        self, kind: str, config: dict, arrays: dict, silence: float, compiled: bool
    ) -> None:
        import torch
        from twins import gan, hifigan, melgan, twin

        torch.set_flush_denormal(True)
        build: Any = melgan.Generator if kind == "melgan" else hifigan.generator_of
        network = build(twin.Weights(arrays), SimpleNamespace(**config)).requires_grad_(False)
        for layer in network.modules():
            if isinstance(layer, gan.Normalized):
                layer.fixed = layer.normalized()
        network = torch.compile(network, dynamic=True) if compiled else network

        @torch.inference_mode()
        def generate(mel: np.ndarray) -> np.ndarray:
            more = (0, _MELGAN_SILENCE * (kind == "melgan")), (0, 0)
            whole = torch.tensor(np.pad(mel, more, constant_values=silence).T.copy())
            return network(whole[None])[0, 0, : 256 * len(mel)].numpy()

        self.generate = generate


def compare(*models: str, rounds: int = 5, eager: bool = False) -> None:
    """Refuses a twin whose waves differ from ours.

    Args:
        models: Any of melgan, hifigan and hifigan-v2. The default is all.
        rounds: How many turns each side takes after its first, which compiles.
        eager: Leaves torch.compile out.
    """
    if unknown := [model for model in models if model not in MODELS]:
        raise InputError(f"There is no model {unknown[0]!r}. {suggest(unknown[0], MODELS)}")
    race.heading()
    for model in models or MODELS:
        with contextlib.ExitStack() as stack:
            ours, *peers = (stack.enter_context(Worker()) for _ in range(2 if eager else 3))
            job = ours.hold("vocoding_speed", "Ours", model).call("job")
            for compiled, peer in enumerate(peers):
                peer.hold("vocoding_speed", "Theirs", *job, bool(compiled))
            own, *others = (functools.partial(seconds, side) for side in (ours, *peers))
            race.compare(model, own, others, rounds)
            found, wanted = (np.concatenate(side.call("waves")) for side in (ours, peers[0]))
        if not np.abs(found - wanted).max() < 1e-3 * wanted.std():
            raise JaxttsError(f"The twin of {model} gives another wave. Mend the twin.")


def seconds(side: Worker) -> float:
    return side.timed("waves")[0]


if __name__ == "__main__":
    run([compare], "vocoding_speed.py", ["compare", *sys.argv[1:]])
