"""The contract of a vocoder."""

import abc
from collections.abc import Container, Iterable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError, suggest
from jaxtts.kinds import entry_of, imported, kinds_with, untrained_vocoders
from jaxtts.synthesis.acoustic.base import AcousticOutput


class Vocoder(abc.ABC):
    """Turns a mel into a wave, with `hop_length` samples for each frame."""

    needs: ClassVar[tuple[str, ...]] = ()  # What it reads beside the mel: "hz".
    restores_detail = False  # Then it takes a mel that `is_smooth`, with no postfilter.

    def __init__(self, spec: AudioSpec, bundle: Bundle | None = None) -> None:
        """A trained vocoder gets its `bundle`."""
        self.spec = spec

    @abc.abstractmethod
    def __call__(self, blocks: Iterable[AcousticOutput], seed: int) -> Iterator[np.ndarray]:
        """Both the mel and its wave come in blocks, since they may be hours long."""


class VocoderChoice(NamedTuple):
    kind: str
    bundle: Bundle | None = None  # If it is trained.

    @classmethod
    def trained(cls, bundle: Bundle) -> "VocoderChoice":
        bundle.check_kind(*kinds_with("vocoder", "network"))
        return cls(bundle.card.kind, bundle)

    @classmethod
    def named(cls, name: str) -> "VocoderChoice":
        return cls(name, Bundle.load(shipped.BY_KIND[name]) if entry_of(name).is_shipped else None)

    def lacks_pitch(self, provided: Container[str]) -> bool:
        """Whether it needs an extractor, beside an acoustic model that provides this."""
        return "hz" in self.vocoder_class.needs and "hz" not in provided

    @property
    def vocoder_class(self) -> type[Vocoder]:
        if not self.bundle and self.kind not in (names := untrained_vocoders()):
            raise InputError(f"There is no vocoder {self.kind!r}. {suggest(self.kind, names)}")
        return imported(entry_of(self.kind).vocoder)

    def load(self, spec: AudioSpec, pitch: Bundle | None = None) -> Vocoder:
        """`pitch` is the extractor, for mels that come without the pitch that it needs."""
        vocoder = self.vocoder_class(spec, self.bundle)
        return _WithPitch(vocoder, pitch) if pitch and "hz" in vocoder.needs else vocoder


class _WithPitch(Vocoder):
    def __init__(self, vocoder: Vocoder, extractor: Bundle) -> None:
        from jaxtts.synthesis.pitch_tracker import PitchTracker  # It imports JAX.

        self._vocoder, self._tracker = vocoder, PitchTracker(extractor)
        self.restores_detail = vocoder.restores_detail

    def __call__(self, blocks: Iterable[AcousticOutput], seed: int) -> Iterator[np.ndarray]:
        if (whole := joined(blocks)).hz is None:
            whole = whole._replace(hz=self._tracker.of_mel(whole.mel).hz)
        return self._vocoder([whole], seed)


def joined(blocks: Iterable[AcousticOutput]) -> AcousticOutput:
    """For a vocoder that takes its mel whole."""
    mels, hzs, _, _, are_smooth = zip(*blocks, strict=True)
    hz = None if hzs[0] is None else np.concatenate(hzs)
    return AcousticOutput(np.concatenate(mels), hz, is_smooth=are_smooth[0])
