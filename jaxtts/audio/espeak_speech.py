"""espeak-ng's own synthesiser, which gives speech with a known text without any recording."""

import ctypes
from collections.abc import Iterable, Iterator

import numpy as np

from jaxtts.audio.recording import Recording
from jaxtts.text.espeak import voice_code

_SYNCHRONOUS, _UTF8, _RATE = 2, 1, 1  # From espeak-ng's speak_lib.h.
_WORDS_PER_MINUTE = 160
_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p
)


class _Voice(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("language", ctypes.c_char_p), ("_", ctypes.c_char * 32)]


def espeak_speech(sentences: Iterable[str], language: str) -> Iterator[Recording]:
    """Each sentence, with a quarter of a second of quiet on both sides."""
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
    language = voice_code(language)
    if library.espeak_SetVoiceByName(language.encode()):  # A few voices have another name.
        library.espeak_SetVoiceByProperties(ctypes.byref(_Voice(language=language.encode())))
    library.espeak_SetParameter(_RATE, _WORDS_PER_MINUTE, 0)
    noise = np.random.RandomState(0)
    for sentence in sentences:
        chunks[:] = [np.zeros(0)]
        text = sentence.encode()
        library.espeak_Synth(text, ctypes.c_size_t(len(text) + 1), 0, 0, 0, _UTF8, None, None)
        wave = np.pad(np.concatenate(chunks), sample_rate // 4) * 0.7
        wave += noise.normal(0, 3e-4, len(wave))  # A room is never silent.
        yield Recording(wave, sample_rate)
