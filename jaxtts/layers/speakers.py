"""A learned vector for each speaker (Gibiansky et al., "Deep Voice 2", 2017)."""

from flax import nnx
from jaxtyping import Array, Float, Int

from jaxtts.errors import InputError


class SpeakerVectors(nnx.Module):
    def __init__(self, count: int, width: int, spread: float, *, rngs: nnx.Rngs) -> None:
        self.vectors = nnx.Param(nnx.initializers.normal(spread)(rngs.params(), (count, width)))

    def __call__(self, speaker: Int[Array, "batch"] | None) -> Float[Array, "batch 1 channels"]:
        """Each example's vector, to add to all its steps."""
        if speaker is None:
            raise InputError(
                "The data has several speakers, but the model was not told who speaks. Call it "
                'with speaker=batch["speaker_index"], or give --blend=true to take them for one.'
            )
        return self.vectors[...][speaker][:, None]
