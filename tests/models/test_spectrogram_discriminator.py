import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from jaxtts.models.spectrogram_discriminator import SpectrogramDiscriminator


def noise_and_whistle(seed):
    rng = np.random.default_rng(seed)
    noise = rng.normal(0, 0.02, (2, 4, 2048)).astype(np.float32)
    tone = 0.01 * np.sin(0.9 * np.arange(2048) + rng.uniform(0, 7, (4, 1)))
    return noise[0], noise[1] + tone.astype(np.float32)


def test_it_learns_to_tell_noise_from_noise_with_a_quiet_tone():
    network = SpectrogramDiscriminator(256, rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(network, optax.adam(1e-3), wrt=nnx.Param)

    def loss(network, real, fake):
        return jnp.mean((network(real).scores - 1) ** 2 + network(fake).scores ** 2)

    @nnx.jit
    def step(network, optimizer, real, fake):
        optimizer.update(network, nnx.grad(loss)(network, real, fake))

    for seed in range(120):
        step(network, optimizer, *noise_and_whistle(seed))
    real, fake = (network(wave).scores.mean(axis=1) for wave in noise_and_whistle(1000))
    assert real.min() > fake.max() + 0.4


def test_digital_silence_gives_a_finite_gradient():
    network = SpectrogramDiscriminator(256, rngs=nnx.Rngs(0))
    gradient = jax.jit(jax.grad(lambda wave: network(wave).scores.sum()))(jnp.zeros((1, 600)))
    assert np.isfinite(gradient).all()
