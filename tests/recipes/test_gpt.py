import numpy as np

from jaxtts.bundle.bundle import Bundle
from jaxtts.synthesis.acoustic.decoding import Sampling
from jaxtts.synthesis.acoustic.gpt import CodeGenerator
from tests.support import TINY, flags

SPEAKERS = {"low": 0, "high": 4}


def codes_for(letters, speaker):
    """In this language, a letter is one code, and each speaker has four of their own."""
    return [SPEAKERS[speaker] + "abcd".index(letter) for letter in letters]


def test_it_learns_to_read_unseen_text_as_the_reference_speaker_and_to_stop(cli, tmp_path):
    random, rows = np.random.RandomState(0), ["path|text|speaker"]
    unseen = ["dcab", "bad", "ccda"]
    (tmp_path / "quantized_mels").mkdir()
    for number in range(400):
        text, speaker = (
            "".join(random.choice([*"abcd"], random.randint(2, 5))),
            [*SPEAKERS][number % 2],
        )
        if text not in unseen:
            np.save(tmp_path / "quantized_mels" / f"{number}.npy", codes_for(text, speaker))
            rows.append(f"wavs/{number}.wav|{text}|{speaker}")
    (tmp_path / "list.txt").write_text("\n".join(rows))
    sizes = {"model.width": 16, "model.hidden": 16, "model.codebook_size": 8, "model.dropout": 0}
    plan = {"steps": 500, "batch_size": 8, "learning_rate": 0.02, "anneal": 0.5, "log_every": 100}
    settings = flags(TINY["gpt"] | sizes | plan | {"characters": True, "muon": False})
    assert (
        cli("train", "gpt", tmp_path / "list.txt", "--out", tmp_path / "run", *settings).code == 0
    )

    bundle = Bundle.load(tmp_path / "run" / "bundle")
    generate = CodeGenerator(bundle, Sampling(temperature=0))
    for speaker in SPEAKERS:
        texts = [bundle.tokenizer(text).tokens for text in unseen]
        generated = generate(texts, 0, np.array(codes_for("abba", speaker)))
        wanted = [(codes_for(text, speaker), True) for text in unseen]
        assert [(codes.tolist(), stopped) for codes, stopped in generated] == wanted
