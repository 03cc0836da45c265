"""The `small` presets at their real sizes, with Muon and all their judges, on half batches."""

import pytest

from tests.support import flags, metrics, shared

pytestmark = [pytest.mark.slow, pytest.mark.long]


def trained(cli, folder, name, **settings):
    assert cli("prepare", shared("speech/kathleen"), "--out", folder / "data").code == 0
    done = cli("train", name, folder / "data", "--out", folder / "run", *flags(settings))
    assert done.code == 0, done.err
    errors = metrics(folder / "run", "validation/mel")
    judged = [metrics(folder / "run", f"train/judging_{side}") for side in ("real", "fake")]
    print(errors, judged)
    return errors[0], errors[max(errors)], sum(side[max(side)] for side in judged)


def test_melgan_learns_from_scratch_and_its_discriminator_too(cli, tmp_path):
    first, last, judging = trained(cli, tmp_path, "melgan", steps=200, join_step=140, batch_size=4)
    assert last < 0.25 * first
    assert judging < 1.4  # Three judges that cannot tell score 1.5.


def test_hifigan_is_tuned_to_another_speaker(cli, tmp_path):
    original = shared("checkpoints/hifigan_lj_v2/generator_v2")
    first, last, judging = trained(cli, tmp_path, "hifigan", steps=100, init=original, batch_size=2)
    assert last < 0.96 * first
    assert judging < 2.4  # Five judges that cannot tell score 2.5.
