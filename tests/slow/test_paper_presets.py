import dataclasses

import pytest

import jaxtts
from jaxtts.recipes.catalog import configure, find_recipe, make_training_data
from tests.support import metrics


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "figure", "steps", "rate", "share"),
    [
        ("duration", "error_seconds", 200, 1e-3, 0.2),
        pytest.param("tacotron", "loss", 200, 2e-3, 0.03, marks=pytest.mark.long),
        pytest.param("aligner", "ctc", 120, 3e-3, 0.01, marks=pytest.mark.long),
        pytest.param("dvae", "mel", 150, 3e-4, 0.05, marks=pytest.mark.long),
        pytest.param("gpt", "codes", 40, 1e-3, 0.1, marks=pytest.mark.long),
        pytest.param("pitch", "f0", 100, 1e-3, 0.05, marks=pytest.mark.long),
    ],
)
def test_each_paper_preset_overfits_one_batch(
    data, request, tmp_path, name, figure, steps, rate, share
):
    """Judged with dropout off, on the batch itself."""
    if name == "gpt":
        request.getfixturevalue("coded")
    changes = {"batch_size": 2, "steps": steps, "learning_rate": rate, "anneal": 0.3}
    changes["warmup_steps"] = {"pitch": 50, "dvae": 15}.get(name, 0)
    settings = configure(find_recipe(name), "paper", changes)
    clips = sorted(data.split("train"), key=data.seconds)[:2]
    material = dataclasses.replace(make_training_data(data), training=clips, validation=clips)
    jaxtts.train(find_recipe(name).task(settings, material), settings, tmp_path)
    values = metrics(tmp_path, f"validation/{figure}")
    print(values)
    assert values[steps] < share * values[0]
