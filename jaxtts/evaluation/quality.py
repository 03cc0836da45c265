"""DNSMOS P.808 (Reddy, Gopal and Cutler, 2021): a network's guess at listeners' score, 1 to 5."""

from pathlib import Path

import numpy as np

from jaxtts.audio.resampling import resample

_RATE = 16000
_PEAK = 0.7
_WINDOW = 9 * _RATE


class MosPredictor:
    """Gives the `p808_mos` of `speechmos.dnsmos.run`, without its other, much slower network."""

    def __init__(self) -> None:
        from speechmos import dnsmos

        folder = Path(dnsmos.__file__).parent / "dnsmos_models"
        self._models = dnsmos.DNSMOS(*(str(folder / f"{n}.onnx") for n in ("sig", "model_v8")))

    def __call__(self, wave: np.ndarray, sample_rate: int) -> float:
        wave = resample(wave, sample_rate, _RATE)
        wave = wave * (_PEAK / max(np.abs(wave).max(), 1e-9))
        while len(wave) < _WINDOW + _RATE // 100:
            wave = np.tile(wave, 2)
        scores = []
        for second in range(max(len(wave) // _RATE - 9, 1)):
            mel = self._models.audio_melspec(wave[second * _RATE :][:_WINDOW])
            inputs = {"input_1": mel[None].astype(np.float32)}
            scores.append(self._models.p808_onnx_sess.run(None, inputs)[0].item())
        return float(np.mean(scores))
