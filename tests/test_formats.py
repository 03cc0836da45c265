"""What earlier releases stored must still open. Never regenerate a fixture: add the next one.

`fixtures/v1` was made from two synthetic clips, with `--characters` and models four units wide.
`v2` and `v3` were made from the same data, but for the generators, whose weights are random.
`v1/listed` is data whose shards have lists, beside its corpus. `v3/speakers` had two such corpora.
`v3/checked` is `v1/gaussian` with checksums.
"""

import shutil

import numpy as np
import pytest
import soundfile

import jaxtts
from jaxtts.alignment.align import align_data
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.resampling import resample
from jaxtts.books.narration import read_piece
from jaxtts.bundle.bundle import Bundle, Training
from jaxtts.data.annotations import Alignments, left_out, measure_contours
from jaxtts.data.codes import Codes, SyntheticSpeech
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.data.token_prosody import read_prosody
from jaxtts.data.vocoder_examples import GtaFolder
from jaxtts.io.outputs import claim_folder
from jaxtts.io.records import VERSIONS
from jaxtts.io.results import Results
from jaxtts.pipeline.clock import Clock
from jaxtts.segmentation.chapters import Chapter
from jaxtts.segmentation.transcriber import read_transcripts
from jaxtts.studio.notes import Notes
from jaxtts.studio.takes import Takes
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.acoustic.codec import Codec
from jaxtts.synthesis.acoustic.decoding import Sampling
from jaxtts.synthesis.acoustic.gpt import CodeGenerator
from jaxtts.synthesis.pitch_tracker import PitchTracker
from jaxtts.synthesis.postfilter import Postfilter
from jaxtts.synthesis.vocoders.gan import GanVocoder
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.text.homographs.classifier import SHIPPED
from jaxtts.text.tokenizer import Tokenizer
from tests.support import ROOT, mel_of, metrics

FIXTURES = ROOT / "tests" / "fixtures"
V1, V2, V3 = (FIXTURES / name for name in ("v1", "v2", "v3"))


def test_the_current_version_of_each_format_has_a_fixture():
    paths = [*FIXTURES.rglob("*.json"), SHIPPED / "homographs.json"]  # Only that one is ever read.
    stored = [" ".join(path.read_text("utf-8").split()) for path in paths]
    for kind, version in VERSIONS.items():
        assert any(f'"format": "jaxtts-{kind}", "version": {version},' in text for text in stored)


def test_version_1_data_and_aligners():
    data = PreparedData(V1 / "data")
    assert [(clip.id, clip.text) for clip in data.clips] == [("a", "Ab, ba."), ("b", "Ba.")]
    assert np.abs(np.fft.rfft(data.wave(data.clips[0], 8000), 8000)).argmax() == 150
    stored, again = Alignments.load(data), align_data(data, Bundle.load(V1 / "gaussian"))
    assert again.clips["a"].ends == pytest.approx(stored.clips["a"].ends, abs=0.011)
    assert align_data(data, Bundle.load(V1 / "ctc")).clips.keys() == {"a", "b"}


def test_the_clips_that_stored_shards_list_are_reused(tmp_path, monkeypatch):
    monkeypatch.delattr("jaxtts.data.prepare.clean_recording")
    folder = shutil.copytree(V1 / "listed" / "data", tmp_path / "data")
    stored = PreparedData(folder)
    source = Source([V1 / "listed" / "corpus"], Tokenizer("characters"), sample_rate=8000)
    data = prepare(source, folder)
    assert (data.identity, data.clips) == (stored.identity, stored.clips)


def test_a_teachers_stored_prosody():
    [sentence] = read_prosody(V1 / "prosody.json")
    assert (sentence.tokens[1], sentence.ends[1], sentence.hz[1]) == ("a", 0.25, 180.5)


def test_a_stored_piece_of_a_book():
    piece = read_piece(V1 / "narration.json")
    assert (
        piece.seconds > piece.timings.words[0].end and piece.timings.sentences[0][0].word == "Hi."
    )


def test_stored_suspects_are_left_out(tmp_path):
    folder = shutil.copytree(V1 / "data", tmp_path / "data")
    shutil.copy(V1 / "suspects.json", folder / "annotations")
    assert left_out(PreparedData(folder)) == {"b"}


def test_stored_results_tell_an_edit_from_an_untouched_file(tmp_path):
    folder = shutil.copytree(V1 / "results", tmp_path / "results")
    (folder / "b.csv").write_text("edited")
    results = Results(folder, "pitch", {})
    assert results.is_untouched("a.csv") and not results.is_untouched("b.csv")


def test_stored_cuts_know_their_recording(tmp_path):
    corpus, recordings = tmp_path / "corpus", V1 / "listed" / "corpus" / "wavs"
    claim_folder(corpus, "corpus")
    (corpus / "cuts").mkdir()
    shutil.copy(V1 / "cuts.json", corpus / "cuts" / "a.json")
    Chapter(recordings / "a.wav", corpus, [])
    with pytest.raises(jaxtts.InputError, match="another recording"):
        Chapter(V2 / "gta" / "a.wav", corpus, [])


def test_a_stopped_transcription_and_a_studios_notes(tmp_path):
    assert read_transcripts(V1 / "transcripts.json")["0123456789abcdef"].unsure == [(2, 0.4)]
    corpus = shutil.copytree(V1 / "studio", tmp_path / "corpus")
    notes = Notes.load(corpus)
    takes = Takes(corpus, notes, "auto")
    assert (notes.prompts, takes.note("take_0001").advice) == (["Ab.", "Ba."], ["Read it again."])
    takes.restore("take_0002")
    assert [(row.text, row.audio.name) for row in takes.rows().values()] == [
        ("Ab.", "take_0001.wav"),
        ("Ba.", "take_0002.wav"),
    ]


def test_a_version_1_run_resumes(cli, tmp_path):
    run = shutil.copytree(V1 / "run", tmp_path / "run")
    assert (
        "resumed from step 2" in cli("train", "duration", V1 / "data", "-o", run, "--steps=3").err
    )
    assert list(metrics(run, "validation/loss")) == [0, 2, 3]
    assert Clock(V1 / "clock.json", None, 30, began=0).minutes == 5


def test_a_version_1_voice_makes_the_mel_that_it_made():
    voice = jaxtts.load_voice(V1 / "voice")
    mel = mel_of(voice, "Ab ba.")
    np.testing.assert_allclose(mel, np.load(V1 / "mel.npy"), atol=1e-3)
    assert len(voice.say("Ab ba.").wave) == len(mel) * 256


def test_a_version_2_voice_makes_the_mel_that_it_made(monkeypatch):
    monkeypatch.setattr(Postfilter, "restore", lambda self, mel, *_: mel)
    voice = jaxtts.load_voice(V2 / "voice")
    mel = mel_of(voice, "Ab ba.")
    np.testing.assert_allclose(mel, np.load(V2 / "mel.npy"), atol=1e-3)


def test_stored_pitch_and_a_stored_extractor(tmp_path):
    folder = shutil.copytree(V1 / "data", tmp_path / "data")
    shutil.copytree(V2 / "contours", folder / "annotations" / "pitch-stored")
    data = PreparedData(folder)
    assert measure_contours(data, "stored", None)["a"].at(np.array([0.3])) == pytest.approx(
        150, 0.01
    )
    wave = resample(data.wave(data.clips[0], data.sample_rate), data.sample_rate, 22050)
    hz = PitchTracker(Bundle.load(V2 / "pitch")).of_wave(wave).hz
    np.testing.assert_allclose(hz, np.load(V2 / "hz.npy"), rtol=1e-3)


def test_a_parallel_run_resumes(cli, tmp_path):
    data, run = (shutil.copytree(path, tmp_path / path.name) for path in (V1 / "data", V2 / "run"))
    assert "resumed from step 2" in cli("train", "parallel", data, "-o", run, "--steps=3").err


@pytest.mark.parametrize("kind", ["hifigan", "melgan"])
def test_a_stored_generator_makes_the_wave_that_it_made(kind):
    bundle, mel = Bundle.load(V2 / kind), np.load(V2 / "gta" / "a.npy").T
    wave = np.concatenate(list(GanVocoder(bundle.audio, bundle)([AcousticOutput(mel)])))
    np.testing.assert_allclose(wave, np.load(V2 / f"{kind}.npy"), atol=1e-4)


def test_a_stored_voice_with_a_generator():
    voice = jaxtts.load_voice(V2 / "generator-voice")
    assert voice._models.vocoder.kind == "hifigan" and voice.say("Ab.").wave.any()


def test_stored_moments_and_gta_mels():
    training = Training.find(V2 / "hifigan")
    assert (training.step, training.settings, list(training.helpers)) == (
        5,
        {"beta1": 0.5},
        ["other"],
    )
    updates, first, second = training.moments["generator"]
    assert (updates, first["output/bias"], second["output/bias"]) == (4, 1, 2)
    gta = GtaFolder(V2 / "gta", jaxtts.AudioSpec())
    gta.check()
    assert gta.survey("a")[0] == 6
    mel = np.load(V2 / "gta" / "a.npy").T
    np.testing.assert_array_equal(gta.mel("a"), mel)
    np.testing.assert_array_equal(gta.pcm("a"), soundfile.read(V2 / "gta/a.wav", dtype="int16")[0])


def test_a_version_3_voice_writes_the_codes_and_mel_that_it_did(monkeypatch):
    monkeypatch.setattr(Postfilter, "restore", lambda self, mel, *_: mel)
    parts = VoiceModels.load(V3 / "voice")
    writer = CodeGenerator(parts.acoustic, Sampling(temperature=0))
    ((codes, _),) = writer([parts.acoustic.tokenizer("Ab ba.").tokens], 0)
    assert codes.tolist() == np.load(V3 / "written.npy").tolist()
    mel = Codec(parts.bundles["dvae"]).decode(codes).mel
    np.testing.assert_allclose(mel, np.load(V3 / "mel.npy"), atol=1e-3)


@pytest.mark.parametrize(("row", "name"), [(0, "ann"), (1, "bob")])
def test_a_stored_voice_speaks_as_each_of_its_speakers_did(monkeypatch, row, name):
    monkeypatch.setattr(Postfilter, "restore", lambda self, mel, *_: mel)
    voice, stored = jaxtts.load_voice(V3 / "speakers"), np.load(V3 / "speakers.npz")
    assert voice.speakers[row] == name
    np.testing.assert_allclose(mel_of(voice, "Ab ba.", row), stored[name], atol=1e-3)


def test_stored_codes_and_made_speech(tmp_path):
    folder = shutil.copytree(V1 / "data", tmp_path / "data")
    shutil.copytree(V3 / "annotations", folder / "annotations", dirs_exist_ok=True)
    data, codec = PreparedData(folder), Codec(Bundle.load(V3 / "voice" / "dvae"))
    codes, mel = Codes.load(data), next(compute_mels([data.wave(data.clips[0], 22050)], codec.spec))
    assert codes.clips["a"].tolist() == codec.encode(mel).tolist()
    np.testing.assert_array_equal(codes.codebook, codec.codebook)
    made = SyntheticSpeech.find(data, codec.bundle.identity)
    assert len(made.lines) == 3 and all(np.ceil(x.ends[-1]) == len(x.codes) for x in made.lines)
