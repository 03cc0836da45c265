import shutil

import numpy as np
import pytest
import soundfile

from jaxtts.corpus.textgrid import write_textgrid
from jaxtts.data.annotations import Alignments
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source, choose_tokenizer
from jaxtts.data.splits import split_by_name
from jaxtts.errors import InputError
from tests.support import buzz, write_corpus

TEXTS = {"a": "One.", "b": "Two.", "c": "Three."}


def test_each_clip_is_resampled_levelled_and_trimmed_by_itself(tmp_path):
    corpus = write_corpus(tmp_path / "in", TEXTS, silence=1.0)
    soundfile.write(corpus / "wavs/b.wav", buzz(rate=48000, silence=0.5) / 10, 48000, "PCM_24")
    data = prepare(Source([corpus]), tmp_path / "data")
    a, b = (data.wave(clip, 22050) for clip in data.clips[:2])
    assert [clip.trimmed_seconds for clip in data.clips[:2]] == pytest.approx(
        [0.85, 0.35], abs=0.03
    )
    assert len(a) / 22050 == pytest.approx(1.3, abs=0.05) == len(b) / 22050
    assert a.std() == pytest.approx(b.std(), rel=0.03)
    assert np.abs(np.fft.rfft(b, 22050)).argmax() == 150
    assert len(data.wave(data.clips[0], 16000)) == data.samples(data.clips[0], 16000)


def test_every_skipped_clip_is_named_and_no_audio_is_cut(tmp_path, caplog):
    texts = {"good": "Fine.", "wordy": "word " * 30, "mute": "😀", "broken": "x", "long": "x"}
    corpus = write_corpus(tmp_path / "in", texts | {"gone": "x", "blip": "x"})
    (corpus / "wavs/broken.wav").write_text("not audio")
    (corpus / "wavs/gone.wav").unlink()
    soundfile.write(corpus / "wavs/long.wav", buzz(31, 8000), 8000)
    soundfile.write(corpus / "wavs/blip.wav", buzz(0.01), 22050)
    data = prepare(Source([corpus]), tmp_path / "data")
    assert [clip.id for clip in data.clips] == ["good"]
    causes = {"wordy": "too long", "mute": "nothing to say", "broken": "damaged"}
    causes |= {"long": "limit is 30 s", "gone": "no audio", "blip": "lasts only"}
    assert {skip["id"] for skip in data.skipped} == causes.keys()
    for skip in data.skipped:
        assert causes[skip["id"]] in skip["reason"] and f"Skipped {skip['id']}" in caplog.text


def test_an_empty_or_hopeless_corpus_is_an_error(tmp_path):
    (tmp_path / "in").mkdir()
    with pytest.raises(InputError, match="holds no audio"):
        prepare(Source([tmp_path / "in"]), tmp_path / "data")
    (tmp_path / "in/metadata.csv").write_text("a|One.\n")
    with pytest.raises(InputError, match=r"No clip can be used.*wavs/a\.wav"):
        prepare(Source([tmp_path / "in"]), tmp_path / "data")


def test_identity_is_by_content_and_stale_or_partial_data_is_rebuilt(tmp_path, caplog):
    corpus, out = write_corpus(tmp_path / "in", TEXTS), tmp_path / "data"
    first = prepare(Source([corpus]), out).identity
    moved = shutil.copytree(corpus, tmp_path / "é [2]")
    soundfile.write(moved / "wavs/a.flac", soundfile.read(moved / "wavs/a.wav")[0], 22050)
    (moved / "wavs/a.wav").unlink()
    assert prepare(Source([moved]), tmp_path / "other").identity == first
    assert "up to date" not in caplog.text
    assert prepare(Source([corpus]), out).identity == first and "up to date" in caplog.text
    next(out.glob("shards/*.npy")).write_bytes(b"half")
    assert prepare(Source([corpus]), out).identity == first
    write_corpus(corpus, TEXTS | {"a": "Four."})
    assert prepare(Source([corpus]), out).clips[0].text == "Four."


def test_splits_stay_when_clips_are_added(tmp_path):
    names = sorted((f"clip{number}" for number in range(80)), key=split_by_name)  # "test" first.
    splits = []
    for count in (6, 9):
        corpus = write_corpus(tmp_path / "in", dict.fromkeys(names[:count], "A."), seconds=0.2)
        splits.append({c.id: c.split for c in prepare(Source([corpus]), tmp_path / "data").clips})
    assert splits[0].items() <= splits[1].items() and len(set(splits[0].values())) > 1
    many = [split_by_name(str(number)) for number in range(10_000)]
    assert [many.count(s) for s in ("validation", "test")] == pytest.approx([300, 200], rel=0.2)


def test_splits_from_the_users_lists(tmp_path):
    source = Source([write_corpus(tmp_path / "in", TEXTS)], splits=tmp_path)
    (tmp_path / "val.txt").write_text("\ufeffwavs/a.wav|One.\r\n\r\n")
    (tmp_path / "test.txt").write_text("c")
    splits = [clip.split for clip in prepare(source, tmp_path / "data").clips]
    assert splits == ["validation", "train", "test"]
    for content, words in [
        ("", "is empty"),
        ("a", "a is in the test list too"),
        ("c\nz", r"lacks \(line 2: z\)"),
    ]:
        (tmp_path / "test.txt").write_text(content)
        with pytest.raises(InputError, match=words):
            prepare(source, tmp_path / "data")


def test_audio_alone_is_prepared_but_has_no_text(tmp_path, caplog):
    (write_corpus(tmp_path / "in", TEXTS) / "metadata.csv").unlink()
    data = prepare(Source([tmp_path / "in"]), tmp_path / "data")
    assert len(data.clips) == 3 and "this is audio alone" in caplog.text
    with pytest.raises(InputError, match="audio alone"):
        _ = data.tokenizer


@pytest.fixture
def gridded(tmp_path):
    """Two seconds of audio, with TextGrids and no other transcript."""
    corpus = write_corpus(tmp_path / "in", TEXTS, seconds=2.0)
    (corpus / "metadata.csv").unlink()
    phones = [
        (0.5, 0.6, "G"),
        (0.6, 0.8, "OW1"),
        (0.8, 1.0, "sp"),
        (1.0, 1.001, "A"),
        (1.001, 2, "n"),
    ]
    tiers = {"phones": phones, "words": [(0.5, 0.8, "Go"), (1.0, 2.0, "on")]}
    write_textgrid(corpus / "wavs/a.textgrid", tiers, 2.0)
    write_textgrid(corpus / "wavs/b.TextGrid", tiers, 3.0)
    return corpus


def test_textgrids_give_symbols_times_and_a_lexicon(gridded, tmp_path):
    data = prepare(Source([gridded]), tmp_path / "data")
    assert data.tokenizer.lexicon == {"go": ("G", "OW1"), "on": ("A", "n")}
    alignment = Alignments.load(data).clips["a"]
    assert " ".join(alignment.utterance.tokens) == "<sil> G OW1 <end> <sil> A n <end> <sil>"
    wanted = [0.15, 0.25, 0.45, 0.45, 0.65, 0.651, 1.65, 1.65, 1.65]
    assert alignment.ends == pytest.approx(wanted, abs=1e-4)
    reasons = {skip["id"]: skip["reason"] for skip in data.skipped}
    assert "lasts 3.00 s, but its audio 2.00 s" in reasons["b"] and "no TextGrid" in reasons["c"]


def test_a_given_lexicon_is_stored_and_checked_against_the_phones(gridded, tmp_path, caplog):
    (tmp_path / "dict").write_text("go G OW1\nno n OW1\n")
    tokenizer = choose_tokenizer("en", tmp_path / "dict", False)
    data = prepare(Source([gridded], tokenizer), tmp_path / "data")
    assert data.tokenizer == tokenizer and "phones that the lexicon lacks: A" in caplog.text


def test_a_silent_clip_is_skipped_and_a_clipped_one_is_reported(tmp_path, caplog):
    corpus = write_corpus(tmp_path / "in", {"loud": "A.", "mute": "B."})
    soundfile.write(corpus / "wavs" / "loud.wav", np.clip(buzz() * 9, -1, 1), 22050)
    soundfile.write(corpus / "wavs" / "mute.wav", np.zeros(9000), 22050)
    assert [clip.id for clip in prepare(Source([corpus]), tmp_path / "data").clips] == ["loud"]
    assert "loud.wav is clipped" in caplog.text and "mute.wav: there is no sound" in caplog.text
