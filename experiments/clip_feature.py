"""A new feature for each clip: how bright it sounds, as when the microphone moved between takes.

A second network turns that number into a colour, a gain for each mel band. Tacotron learns the
mels without their colour, so it speaks with the corpus's usual one, and as an ordinary voice.

python experiments/clip_feature.py train DATA --out RUN --minutes 20 --split_hz 3000
"""

import dataclasses
from collections.abc import Mapping

import numpy as np
from flax import nnx

from jaxtts import Phase, Task, Term, experiment
from jaxtts.layers import Mode


@dataclasses.dataclass(frozen=True)
class Settings(experiment.TacotronSettings):
    split_hz: float = 2000.0


def brightness(wave: np.ndarray, sample_rate: int, split_hz: float) -> float:
    """The logarithm of the power above `split_hz` over the power below it."""
    power = np.abs(np.fft.rfft(wave)) ** 2
    high = np.fft.rfftfreq(len(wave), 1 / sample_rate) > split_hz
    return np.log(power[high].sum() / power[~high].sum())


def task(settings: Settings, data: experiment.Data) -> Task:
    def loss(networks: Mapping, batch: dict, mode: Mode) -> dict[str, Term]:
        batch = experiment.with_mel(batch, settings.audio)
        colour = networks["colour"](batch["brightness"][:, None, None])  # [batch, 1, mels]
        plain, mask = batch["mel"] - colour, batch["frame_mask"]
        text = batch["tokens"], batch["token_mask"], batch["durations"]
        mels = networks["tacotron"](*text, plain, mask, mode, batch["speaker_index"])
        return experiment.tacotron_terms(mels, plain, mask)

    # The feature is computed once, on the host. It could as well be an array, or come from a file.
    rate = settings.audio.sample_rate
    found = {clip: brightness(data.wave(clip, rate), rate, settings.split_hz) for clip in data.ids}
    usual = np.mean([found[clip] for clip in data.ids if data.split(clip) == "train"])
    values = {clip: value - usual for clip, value in found.items()}
    base = experiment.with_feature(experiment.tacotron_task(settings, data), "brightness", values)

    # Checkpoints hold every network. The bundle holds only the first.
    zeros, rngs = nnx.initializers.zeros, nnx.Rngs(settings.seed)
    colour = nnx.Linear(1, settings.audio.n_mels, use_bias=False, kernel_init=zeros, rngs=rngs)
    networks = {**base.networks, "colour": colour}
    phase = Phase(loss, {name: settings.optimizer() for name in networks})
    return dataclasses.replace(base, networks=networks, phases=[phase])


if __name__ == "__main__":
    experiment.main(task, Settings)
