import dataclasses
import math
import tracemalloc

import jax
import numpy as np
import pytest
import soundfile
from flax import nnx
from hypothesis import given
from hypothesis import strategies as st

from jaxtts.audio.blocks import pad_blocks, windows
from jaxtts.audio.mel_files import record_spec
from jaxtts.audio.spec import MELGAN
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import load_network
from jaxtts.models import HifiGan, MelGan
from jaxtts.recipes import hifigan, melgan
from jaxtts.recipes.recipe import initialized
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.vocoders.gan import _CHUNK_FRAMES, GanVocoder
from tests.support import ROOT, buzz

FIXTURES = ROOT / "tests" / "fixtures" / "v2"


def mel_of(frames):
    return np.random.RandomState(0).normal(-5, 2, (frames, 80)).astype(np.float32)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=6), st.integers(1, 7), st.booleans())
def test_blocks_of_any_sizes_give_the_same_ends_and_windows(sizes, size, reflect):
    wave = np.arange(1, sum(sizes) + 2, dtype=np.float32)
    blocks = np.split(wave, np.cumsum(sizes))
    wanted = np.pad(wave, size, "reflect" if reflect else "constant")
    assert np.concatenate(list(pad_blocks(blocks, size, reflect))).tolist() == wanted.tolist()
    *whole, last = windows(blocks, size + 2, 2)
    for n, window in enumerate([*whole, last]):
        assert window.tolist() == wave[n * size :][: size + 2].tolist()
    assert len(last) < size + 2


@pytest.mark.parametrize("kind", ["hifigan", "melgan"])
def test_chunks_join_with_no_seam(kind):
    bundle = Bundle.load(FIXTURES / kind)
    generator, network = GanVocoder(bundle.audio, bundle), load_network(bundle, kind)
    whole = nnx.jit(lambda network, mel, mask: network(mel[None], mask[None])[0])
    silent = 10 * (kind == "melgan")
    edge = _CHUNK_FRAMES + 2 * math.ceil(network.config._reaches()[0])
    for frames in (1, 60, edge - silent - 1, edge - silent, edge + 1, 400):
        mel = np.concatenate([mel_of(frames), np.full((410 - frames, 80), MELGAN.silence, "f4")])
        wanted = whole(network, mel, np.arange(410) < frames + silent)[: 256 * frames]
        wave = np.concatenate(list(generator(map(AcousticOutput, np.array_split(mel[:frames], 3)))))
        np.testing.assert_allclose(wave, wanted, atol=1e-4 * np.abs(wanted).max())


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        (MelGan, melgan.PRESETS["paper"].model),
        (HifiGan, hifigan.PRESETS["v3"].model),
        pytest.param(HifiGan, hifigan.PRESETS["v1"].model, marks=pytest.mark.slow),
    ],
)
def test_the_stated_reach_covers_what_a_sample_depends_on(kind, config):
    network = initialized(
        lambda rngs: kind(dataclasses.replace(config, width=16), 80, rngs=rngs), 0
    )
    slopes = jax.jit(jax.grad(lambda mel: network(mel[None])[0, 20 * 256 : 21 * 256].sum()))
    frames = np.flatnonzero(np.abs(slopes(mel_of(41))).sum(axis=1))
    early, late = config._reaches()
    reach = np.ceil(early + late / config.rates[0])
    assert reach - 2 <= max(20 - frames.min(), frames.max() - 20) <= reach


def test_memory_does_not_grow_with_the_recording(cli, tmp_path):
    peaks = []
    for minutes in (0.1, 1.5, 4):
        soundfile.write(tmp_path / "a.wav", np.tile(buzz(6), round(10 * minutes)), 22050)
        tracemalloc.start()
        cli("vocode", tmp_path / "a.wav", "-o", tmp_path / "out", "--vocoder", FIXTURES / "hifigan")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert soundfile.info(tmp_path / "out" / "a.wav").duration == pytest.approx(
            60 * minutes, abs=0.02
        )
    assert peaks[2] < peaks[1] + 2e6  # The longest has 13 MB more of samples, and 4 MB of mel.


def test_a_mel_of_other_settings_is_named(cli, refused, tmp_path):
    words = "vocode", tmp_path / "a.npy", "-o", tmp_path / "out", "--vocoder", FIXTURES / "hifigan"
    np.save(tmp_path / "a.npy", mel_of(30))
    assert "Transpose it" in refused(*words)
    np.save(tmp_path / "a.npy", mel_of(30).T / np.log(10))
    assert "looks like a mel in base 10" in cli(*words).err
    np.save(tmp_path / "a.npy", mel_of(30).T)
    assert cli(*words).err == ""
    record_spec(tmp_path, MELGAN)
    assert "padding is center against hop" in refused(*words)
