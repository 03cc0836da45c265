"""Writes GPT's codes for lines of text, in batches, and with a VAE their sound."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxtts.audio.files import read_audio
from jaxtts.audio.level import normalize_level
from jaxtts.audio.loudness import limit_peaks
from jaxtts.audio.mel import compute_mels
from jaxtts.bundle.arrays import write_array
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.code_files import check_codes, is_code_file, read_codes
from jaxtts.errors import InputError
from jaxtts.io.results import Results
from jaxtts.pipeline.models import open_bundle, open_vocoder
from jaxtts.progress import track
from jaxtts.synthesis.acoustic.codec import Codec
from jaxtts.synthesis.acoustic.decoding import Sampling
from jaxtts.synthesis.acoustic.gpt import CodeGenerator, GeneratedCodes
from jaxtts.synthesis.frontend import Frontend, Phrase
from jaxtts.synthesis.options import SynthesisOptions, speaker_row
from jaxtts.synthesis.output import line_origins
from jaxtts.synthesis.speech import Speech
from jaxtts.synthesis.voice import warn_of_no_stop
from jaxtts.synthesis.voice_models import VoiceModels


def generate_lines(
    model: Path,
    dvae: Path | None,
    reference: Path | None,
    speaker: str | None,
    vocoder: str | None,
    lines: Sequence[tuple[int, str]],
    name: str,
    sampling: Sampling,
    seed: int,
    batch_size: int,
    out: Path,
) -> int:
    """Returns how many lines stopped by themselves."""
    gpt, voice = _open(model, dvae, vocoder)
    row = speaker_row(gpt.card.speakers, speaker)
    if gpt.card.speakers:
        speaker = gpt.card.speakers[row]
        gpt, voice = gpt.for_speaker(speaker), voice and voice.for_speaker(speaker)
        row = gpt.card.speakers.index(speaker)
    codec = Codec(voice.bundles["dvae"]) if voice else None
    reference_codes = _reference_codes(reference, gpt, codec) if reference else None
    by_line, generator = (
        Frontend(gpt).phrases_by_line(lines, name, SynthesisOptions()),
        CodeGenerator(gpt, sampling),
    )
    results = Results(out, "generated", line_origins(lines, name, [".npy", ".wav"]))

    def generate(phrases: Sequence[Phrase]) -> Iterator[GeneratedCodes]:
        for first in range(0, len(phrases), batch_size):
            texts = [phrase.tokens for phrase in phrases[first : first + batch_size]]
            yield from generator(texts, seed, reference_codes, row)

    sentences, stopped_lines = generate([phrase for phrases in by_line for phrase in phrases]), 0
    vocode = voice and voice.vocoder.load(voice.audio, voice.bundles.get("pitch"))
    with results:
        for number, phrases in enumerate(track(by_line, len(lines), "Generating"), start=1):
            generated = [next(sentences) for _ in phrases]
            for phrase, sentence in zip(phrases, generated, strict=True):
                if not sentence.stopped:
                    warn_of_no_stop(phrase.text)
            stopped_lines += all(sentence.stopped for sentence in generated)
            codes = np.concatenate([sentence.codes for sentence in generated])
            with results.writing(f"{number:04d}.npy") as path:
                write_array(path, codes)
            if codec and vocode:
                wave = np.concatenate(list(vocode([codec.decode(codes, seed)], seed)))
                rate = codec.spec.sample_rate
                with results.writing(f"{number:04d}.wav") as path:
                    Speech(limit_peaks(wave, rate), rate).save(path)
    return stopped_lines


def language_of(model: Path) -> str:
    return _open(model, None, None)[0].tokenizer.language


def _open(model: Path, dvae: Path | None, vocoder: str | None) -> tuple[Bundle, VoiceModels | None]:
    """GPT, and the voice that it is part of, if there is a VAE to make one with."""
    choice = open_vocoder(vocoder) if vocoder else None
    voice = VoiceModels.load(model) if (model / "voice.json").exists() else None
    gpt = voice.acoustic if voice else open_bundle(model)
    gpt.check_kind("gpt")
    if not (voice or dvae or choice):
        return gpt, None
    bundles = dict(voice.bundles) if voice else {"acoustic": gpt}
    bundles |= {"dvae": open_bundle(dvae)} if dvae else {}
    return gpt, VoiceModels(bundles).with_vocoder(choice or (voice.vocoder if voice else None))


def _reference_codes(path: Path, gpt: Bundle, codec: Codec | None) -> np.ndarray:
    if not gpt.card.model["speaker_prefix"]:
        raise InputError(
            f"{gpt.source} has no speaker prefix. Leave out --reference, or train with "
            "--model.speaker_prefix."
        )
    if is_code_file(path):
        codes = read_codes(path)
        check_codes(codes, gpt.card.model["codebook_size"], path, "Use the model's own VAE.")
        return codes
    if codec is None:
        raise InputError(f"{path} must go through a VAE. Add --dvae, or give its codes.")
    wave = normalize_level(read_audio(path, codec.spec.sample_rate).wave, codec.spec.sample_rate)
    if len(wave) < codec.spec.n_fft:
        raise InputError(f"{path} is silent or too short. Give a few seconds of speech.")
    return codec.encode(next(compute_mels([wave], codec.spec)))
