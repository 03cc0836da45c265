import numpy as np
import parselmouth
import pytest

import jaxtts
from jaxtts.audio.harmonic import harmonic_vocoder
from jaxtts.synthesis.prosody import move_harmonics
from tests.support import mel_of

TEXT = "We all knew, by noon, where the young man lay."


def semitones(wave, rate=22050, span=(0, np.inf)):
    """Praat's median, and the range between its quartiles."""
    measured = parselmouth.Sound(wave.astype(float), rate).to_pitch()
    hz = measured.selected_array["frequency"][(span[0] < measured.xs()) & (measured.xs() < span[1])]
    low, middle, high = np.percentile(12 * np.log2(hz[hz > 0]), [25, 50, 75])
    return middle, high - low


def gaps(speech):
    return [b.start - a.end for a, b in zip(speech.words, speech.words[1:], strict=False)]


def excerpt(speech, start, end):
    return speech.wave[round(start * speech.sample_rate) : round(end * speech.sample_rate)]


@pytest.fixture(scope="module")
def plain(bundled):
    return bundled.say(TEXT)


@pytest.mark.parametrize(("speed", "pitch"), [(1.5, 0), (1, 3), (0.5, -4)])
def test_speed_and_pitch_leave_each_other_alone(bundled, plain, speed, pitch):
    speech = bundled.say(TEXT, speed=speed, pitch=pitch)
    assert len(plain.wave) / len(speech.wave) == pytest.approx(speed, rel=0.01)
    assert semitones(speech.wave)[0] - semitones(plain.wave)[0] == pytest.approx(pitch, abs=0.2)
    assert speech.words[-1].end * speed == pytest.approx(plain.words[-1].end, abs=0.01)


@pytest.mark.parametrize("factor", [0, 2])
def test_the_pitch_range(bundled, plain, factor):
    measured = semitones(bundled.say(TEXT, pitch_range=factor).wave)[1]
    assert measured / semitones(plain.wave)[1] == pytest.approx(factor, abs=0.15)


def test_the_pitch_of_a_finished_mel_is_moved(bundled, plain):
    measured = parselmouth.Sound(plain.wave.astype(float), 22050).to_pitch()
    mel, spec = mel_of(bundled, TEXT), bundled._models.audio
    hz = np.nan_to_num([measured.get_value_at_time(time) for time in spec.frame_times(len(mel))])
    moved = move_harmonics(mel, hz, hz * 2 ** (3 / 12), spec)
    # Told no pitch, this vocoder makes only noise, so the new one has to be in the mel.
    wave = harmonic_vocoder(moved, 0 * hz, spec)
    assert semitones(wave)[0] - semitones(plain.wave)[0] == pytest.approx(3, abs=0.3)
    np.testing.assert_array_equal(moved[hz == 0], mel[hz == 0])


def test_prosody_changes_only_its_own_words(bundled, plain):
    tagged = '<prosody rate="50%" pitch="+4st" volume="-12dB">noon</prosody>'
    speech = bundled.say(TEXT.replace("noon", tagged), ssml=True)
    for was, now in zip(plain.words, speech.words, strict=True):
        inside = now.word == "noon"
        assert (now.end - now.start) / (was.end - was.start) == pytest.approx(1 + inside, abs=0.01)
        if now.word in ("knew", "noon", "man"):
            pairs = (plain, (was.start, was.end)), (speech, (now.start, now.end))
            old, new = (semitones(audio.wave, span=span)[0] for audio, span in pairs)
            assert new - old == pytest.approx(4 * inside, abs=0.4)
            old, new = (excerpt(audio, *span).std() for audio, span in pairs)
            assert 20 * np.log10(new / old) == pytest.approx(-12 * inside, abs=2.5)


@pytest.mark.parametrize("speed", [1, 2])
def test_pauses_are_as_long_as_asked_and_silent(bundled, speed):
    pauses = {"comma_pause": 0.6, "sentence_pause": 0.05, "paragraph_pause": 1.5}
    speech = bundled.say("One, two. Three.\n\nFour.", speed=speed, **pauses)
    assert gaps(speech) == pytest.approx(list(pauses.values()), abs=0.001)
    assert len(speech.wave) / 22050 - speech.words[-1].end < 0.3
    assert excerpt(speech, speech.words[0].end + 0.1, speech.words[1].start - 0.05).std() < 0.003


def test_breaks_stand_anywhere_and_overrule_the_flags(bundled):
    text = "one[2s]two, three. [0ms]Four [30ms] five 你好[1s]".replace("[", '<break time="')
    speech = bundled.say(
        '<break time="1s"/>' + text.replace("]", '"/>'), ssml=True, sentence_pause=1
    )
    measured = [
        speech.words[0].start,
        *gaps(speech),
        len(speech.wave) / 22050 - speech.words[-1].end,
    ]
    assert measured[:2] + measured[3:] == pytest.approx([1, 2, 0, 0.03, 1], abs=0.001)


def test_tacotron_follows_the_same_controls(voice):
    speaker = jaxtts.load_voice(voice)
    plain, moved = (speaker.say("Hi, Sue.", pitch=pitch, comma_pause=0.5) for pitch in (0, 3))
    assert gaps(plain) == pytest.approx([0.5], abs=0.001) and plain.words == moved.words


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--speed=0", "The speed is 0, but must be from 0.25 to 4."),
        ("--speed=nan", "must be a number"),
        ("--pitch=-13", "from -12 to 12"),
        ("--pitch_range=-1", "from 0 to 4"),
        ("--sentence-pause=-1", "The sentence pause is -1.0, but must be from 0 to 300."),
        ("--sample-rate=16", "from 4000 to 192000"),
        ("--speaker=sue", "Choose from: af_heart, af_bella"),
        ("--timings=x.txt", "End the name with: .json, .srt, .vtt, .TextGrid."),
    ],
)
def test_a_wrong_flag_is_refused(refused, tmp_path, flag, cause):
    assert cause in refused("say", "Hi", flag, "--out", tmp_path / "x.wav")
    assert not list(tmp_path.iterdir())
