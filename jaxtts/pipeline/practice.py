"""A practice corpus that needs no recordings: espeak-ng's own synthesiser reads our sentences."""

import ctypes
import importlib.resources
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxtts.audio.files import write_audio
from jaxtts.storage import replacing

_SYNCHRONOUS, _UTF8, _RATE = 2, 1, 1  # From espeak-ng's speak_lib.h.
_WORDS_A_MINUTE = 160
_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p
)


def practice_sentences() -> list[str]:
    text = importlib.resources.files("jaxtts.pipeline").joinpath("practice.txt").read_text("utf-8")
    return text.splitlines()


def write_practice_corpus(folder: Path, sentences: Sequence[str]) -> None:
    """Writes recordings and `metadata.csv` in the layout of LJ Speech."""
    with replacing(folder) as partial:
        rows = []
        for number, (wave, sample_rate) in enumerate(_recordings(sentences), start=1):
            write_audio(partial / "wavs" / f"practice_{number:03d}.wav", wave, sample_rate)
            rows.append(f"practice_{number:03d}|{sentences[number - 1]}\n")
        (partial / "metadata.csv").write_text("".join(rows), encoding="utf-8")


def _recordings(sentences: Sequence[str]) -> Iterator[tuple[np.ndarray, int]]:
    import espeakng_loader

    # phonemizer works on copies of the library, so this one's state is ours alone.
    library = ctypes.CDLL(espeakng_loader.get_library_path())
    data = espeakng_loader.get_data_path().encode()
    sample_rate = library.espeak_Initialize(_SYNCHRONOUS, 0, data, 0)
    chunks: list[np.ndarray] = []

    @_Callback
    def collect(samples: "ctypes._Pointer[ctypes.c_short]", count: int, _: int) -> int:
        if count > 0:
            chunks.append(np.ctypeslib.as_array(samples, (count,)) / 32768)
        return 0

    library.espeak_SetSynthCallback(collect)
    library.espeak_SetVoiceByName(b"en-us")
    library.espeak_SetParameter(_RATE, _WORDS_A_MINUTE, 0)
    noise = np.random.RandomState(0)
    for sentence in sentences:
        chunks.clear()
        text = sentence.encode()
        library.espeak_Synth(text, ctypes.c_size_t(len(text) + 1), 0, 0, 0, _UTF8, None, None)
        wave = np.pad(np.concatenate(chunks), sample_rate // 4) * 0.7
        yield wave + noise.normal(0, 3e-4, len(wave)), sample_rate  # A room is never silent.
