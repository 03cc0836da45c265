import dataclasses

import numpy as np
import pytest
import scipy.fft

from jaxtts import load_voice
from jaxtts.audio.spec import HIFIGAN, band_centres
from jaxtts.synthesis.options import Controls
from jaxtts.synthesis.postfilter import Postfilter
from tests.support import ROOT, script_of, synthesizer_of

ONES = np.ones(80)
LOSSLESS = Postfilter(HIFIGAN, -4 * ONES, -30 * ONES, ONES, ONES, 0 * ONES)
FLAT, LOW_PITCH = np.full((2000, 80), -4.0), np.zeros(2000)


def test_the_ripple_is_fine_slow_and_as_strong_as_the_error():
    postfilter = dataclasses.replace(LOSSLESS, error_variance=0.25 * ONES)
    ripple = postfilter.restore(FLAT, FLAT, LOW_PITCH, seed=0) - FLAT
    assert np.abs(ripple[:, band_centres(HIFIGAN) < 600]).max() < 1e-9
    assert ripple[:, 45:70].std() == pytest.approx(0.5 * (41 / 80) ** 0.5, rel=0.1)
    assert np.corrcoef(ripple[1:, 60], ripple[:-1, 60])[0, 1] > 0.9
    cepstra = scipy.fft.dct(ripple, norm="ortho").std(axis=0)
    assert cepstra[:6].max() < 0.3 * cepstra[15:45].min()  # Those that tell vowels apart.


def test_a_coefficient_is_stretched_by_what_it_lost():
    mel = FLAT + scipy.fft.idct(np.eye(80)[3], norm="ortho")
    postfilter = dataclasses.replace(LOSSLESS, predicted_variance=ONES / 4)
    np.testing.assert_allclose(LOSSLESS.restore(mel, mel, LOW_PITCH, 0), mel)
    assert postfilter.restore(mel, mel, LOW_PITCH, 0) - FLAT == pytest.approx(
        2**0.5 * (mel - FLAT), 1e-3
    )


def test_the_room_and_rumble_fall_and_the_voice_does_not():
    postfilter = dataclasses.replace(LOSSLESS, room=-9 * ONES)
    assert postfilter.restore(FLAT - 5, FLAT, LOW_PITCH, 0).max() < -10.5
    loud = postfilter.restore(FLAT, FLAT, LOW_PITCH + np.log2(200), 0)[0]
    assert loud[band_centres(HIFIGAN) > 150] == pytest.approx(-4, abs=0.01)
    assert loud[0] == pytest.approx(-6, abs=0.01)


@pytest.mark.parametrize("name", ["v1/voice", "v2/voice", "v3/voice"])
@pytest.mark.parametrize("may_be_smooth", [False, True])
def test_every_model_leaves_the_detail_to_a_vocoder_that_restores_it(name, may_be_smooth):
    voice = load_voice(ROOT / "tests" / "fixtures" / name)
    (phrase,) = script_of(voice, "Ab.")
    controls = Controls.uniform(len(phrase.tokens))._replace(may_be_smooth=may_be_smooth)
    assert synthesizer_of(voice).acoustic(phrase.tokens, controls).is_smooth == may_be_smooth
