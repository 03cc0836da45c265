"""An added loss on Tacotron: the mel should also move from frame to frame as the true one does.

python experiments/added_loss.py train DATA --out RUN --minutes 20 --motion_weight 2
jaxtts assemble --acoustic RUN --duration DURATION_RUN --out VOICE
"""

import dataclasses
from collections.abc import Mapping

import jax.numpy as jnp

from jaxtts import Phase, Task, Term, experiment
from jaxtts.layers import Mode


@dataclasses.dataclass(frozen=True)
class Settings(experiment.TacotronSettings):
    """Tacotron's presets and flags, and one flag more."""

    motion_weight: float = experiment.at_least(0, default=1.0)


def task(settings: Settings, data: experiment.Data) -> Task:
    def loss(networks: Mapping, batch: dict, mode: Mode) -> dict[str, Term]:
        batch = experiment.with_mel(batch, settings.audio)
        true, mask = batch["mel"], batch["frame_mask"]
        text = batch["tokens"], batch["token_mask"], batch["durations"]
        mels = networks["tacotron"](*text, true, mask, mode, batch["speaker_index"])

        error = jnp.abs(jnp.diff(mels.after_postnet - true, axis=1)).mean(axis=-1)
        # A pair of frames is real if its second one is. The log gets each term by its name.
        motion = Term.mean(error, mask[:, 1:], settings.motion_weight)
        return experiment.tacotron_terms(mels, true, mask) | {"motion": motion}

    # The network, data and plots stay Tacotron's, so the result is an ordinary Tacotron.
    phase = Phase(loss, {"tacotron": settings.optimizer()})
    return dataclasses.replace(experiment.tacotron_task(settings, data), phases=[phase])


if __name__ == "__main__":
    experiment.main(task, Settings)
