"""A voice on disk: `voice.json`, and a bundle for each of its models."""

import contextlib
import dataclasses
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, cast, get_args

import msgspec

from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.io.archives import open_archive
from jaxtts.io.paths import as_path
from jaxtts.io.records import read_record, reporting_damage, write_record
from jaxtts.io.storage import remove
from jaxtts.kinds import kinds_with, named_vocoders, untrained_vocoders
from jaxtts.synthesis.acoustic.base import Acoustic, acoustic_class
from jaxtts.synthesis.vocoders.base import VocoderChoice
from jaxtts.text import espeak

_CURE = "Give a folder that `jaxtts voice` or `jaxtts assemble` finished."
_PACKED_CURE = "Give a file that `jaxtts export` made."
MOST_PACKED_MB = 2000  # When it is unpacked.
_Part = Literal["acoustic", "duration", "pitch", "dvae", "vocoder"]
PARTS = get_args(_Part)
_FOR_ANY_MEL = VocoderChoice("griffin-lim")


class _Stored(msgspec.Struct):
    vocoder: str
    espeak: str | None
    version: int
    parts: tuple[_Part, ...] = ()

    def __post_init__(self) -> None:
        if self.version == 1:  # It has no list.
            self.parts = "acoustic", "duration"
        if self.vocoder not in kinds_with("vocoder"):
            raise ValueError(f"there is no `vocoder` {self.vocoder[:40]!r}")
        needed = {"acoustic"} if self.vocoder in untrained_vocoders() else {"acoustic", "vocoder"}
        if not needed <= set(self.parts):
            raise ValueError("`parts` lacks the acoustic model, or the one that `vocoder` names")


@dataclasses.dataclass(frozen=True)
class VoiceModels:
    """Models that have been checked to agree with each other."""

    bundles: Mapping[str, Bundle]  # By part, without the vocoder.
    vocoder: VocoderChoice = _FOR_ANY_MEL
    espeak: str | None = None  # The version that the voice was made with, if it uses espeak-ng.

    def __post_init__(self) -> None:
        source, parts = self.acoustic.source, self.acoustic_class.parts
        for part in parts:
            if part not in self.bundles:
                raise InputError(f"{source} needs its {part} model to speak. Add --{part}.")
        for part in self.bundles.keys() - {"acoustic"}:
            self.bundles[part].check_kind(part)
            if part not in parts and (part != "pitch" or "hz" in self.provides):
                extra = self.bundles[part].source
                raise InputError(f"{source} needs no {part} model. Leave out {extra}.")
        self.acoustic_class.check(self.bundles)
        for reader in filter(None, [self.bundles.get("pitch"), self.vocoder.bundle]):
            maker = self.bundles[self.acoustic_class.mel_part]
            self.audio.check_same(reader.audio, f"{maker.source} and {reader.source}")
        tokenizer = self.acoustic.tokenizer
        with reporting_damage(as_path(source) / self.acoustic.record, "Put it right."):
            if tokenizer.kind == "espeak" and not espeak.language_name(tokenizer.language):
                raise ValueError(f"espeak-ng lacks the `language` {tokenizer.language[:40]!r}")
        if tokenizer.kind == "lexicon" and not tokenizer.lexicon:
            raise InputError(
                f"{source} has no lexicon, so it cannot read text. "
                "Prepare its data with --dictionary, or from TextGrids with a word tier."
            )
        self._kept_models()  # They must agree too.

    @property
    def acoustic(self) -> Bundle:
        return self.bundles["acoustic"]

    @property
    def acoustic_class(self) -> type[Acoustic]:
        return acoustic_class(self.acoustic)

    @property
    def audio(self) -> AudioSpec:
        return self.bundles[self.acoustic_class.mel_part].audio

    @property
    def provides(self) -> set[str]:
        return self.acoustic_class.provides({p: bundle.card for p, bundle in self.bundles.items()})

    def for_speaker(self, speaker: str) -> "VoiceModels":
        """These models, or the earlier ones that they keep for this speaker."""
        bundles = self.acoustic_class.for_speaker(self.bundles, speaker)
        is_same = all(bundle is self.bundles[part] for part, bundle in bundles.items())
        return self if is_same else dataclasses.replace(self, bundles=bundles)

    def _kept_models(self) -> list["VoiceModels"]:
        return [self.for_speaker(name) for old in self.acoustic.kept for name in old.kept_for[:1]]

    def with_vocoder(self, choice: VocoderChoice | None) -> "VoiceModels":
        """Adds the shipped pitch extractor if one is needed. With no choice, the best that fits."""
        vocoder, bundles = choice or self._best_vocoder(), dict(self.bundles)
        if vocoder.lacks_pitch(self.provides) and "pitch" not in bundles:
            pitch = Bundle.load(shipped.PITCH)
            bundles["pitch"] = dataclasses.replace(pitch, source="the pitch extractor")
        return dataclasses.replace(self, bundles=bundles, vocoder=vocoder)

    def _best_vocoder(self) -> VocoderChoice:
        has_pitch = "pitch" in self.bundles or Bundle.load(shipped.PITCH).audio == self.audio
        return next(
            vocoder
            for vocoder in map(VocoderChoice.named, named_vocoders())
            if not (vocoder.bundle and vocoder.bundle.audio != self.audio)
            and (has_pitch or not vocoder.lacks_pitch(self.provides))
        )

    def save(self, folder: Path) -> None:
        by_part = {**self.bundles, "vocoder": self.vocoder.bundle}
        bundles = {part: bundle for part in PARTS if (bundle := by_part.get(part))}
        in_use = {id(b) for models in self._kept_models() for b in models.bundles.values()}
        for part, bundle in bundles.items():
            kept = tuple(old for old in bundle.kept if old.kept_for or id(old) in in_use)
            dataclasses.replace(bundle, kept=kept).save(folder / part)
        fields = {
            "recipe": self.acoustic.card.kind,
            "parts": list(bundles),
            "vocoder": self.vocoder.kind,
            "espeak": espeak.version() if self.acoustic.tokenizer.kind == "espeak" else None,
        }
        write_record(folder / "voice.json", "voice", fields, fixed=["parts"])
        for part in set(PARTS) - bundles.keys():
            remove(folder / part)

    @classmethod
    def load(cls, path: Path) -> "VoiceModels":
        """From a folder or a `.zip` file."""
        with voice_folder(path) as folder:
            if not folder.is_dir():
                raise InputError(f"There is no voice folder {folder}. {_CURE}")
            stored = read_record(folder / "voice.json", "voice", _CURE, _Stored)
            bundles: dict[str, Bundle] = {part: Bundle.load(folder / part) for part in stored.parts}
        trained, vocoder = bundles.pop("vocoder", None), VocoderChoice(stored.vocoder)
        if trained and stored.vocoder not in untrained_vocoders():
            vocoder = VocoderChoice.trained(trained)
        return cls(bundles, vocoder, stored.espeak).with_vocoder(vocoder)


def is_packed(voice: Path) -> bool:
    return voice.suffix.lower() == ".zip" and not voice.is_dir()


@contextlib.contextmanager
def voice_folder(voice: Path) -> Iterator[Path]:
    """A packed voice is read as if it were its folder. A person may have zipped that folder too."""
    if not is_packed(voice):
        yield voice
        return
    with open_archive(voice, MOST_PACKED_MB, _PACKED_CURE) as archive:
        records = [name for name in archive.namelist() if name.split("/")[-1] == "voice.json"]
        if not records:
            raise InputError(f"{voice} holds no voice. {_PACKED_CURE}")
        yield cast(Path, zipfile.Path(archive, min(records, key=len).removesuffix("voice.json")))
