"""A voice on disk: `voice.json`, and a bundle for each of its models."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec

from jaxtts import models
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError, some
from jaxtts.records import read_record, write_record
from jaxtts.storage import remove
from jaxtts.synthesis.vocoder import GRIFFIN_LIM, HARMONIC, VOCODERS, Choice, check_vocoder
from jaxtts.text import espeak

_CURE = "Give a folder that `jaxtts voice` or `jaxtts assemble` finished."
_Part = Literal["acoustic", "duration", "pitch", "dvae", "vocoder"]
PARTS = get_args(_Part)


class _Stored(msgspec.Struct):
    vocoder: Literal["harmonic", "griffin-lim", "hifigan", "melgan"]
    espeak: str | None
    version: int
    parts: tuple[_Part, ...] = ()

    def __post_init__(self) -> None:
        if self.version == 1:  # It has no list.
            self.parts = "acoustic", "duration"
        if (
            "acoustic" not in self.parts
            or self.vocoder not in VOCODERS
            and "vocoder" not in self.parts
        ):
            raise ValueError(
                "`parts` lacks the acoustic model, or the generator that `vocoder` names"
            )


def knows_pitch(kind: str, model: Mapping[str, Any]) -> bool:
    """Whether a model that makes mels gives their pitch with them."""
    return kind == "parallel" or model.get("design") == "comb"


@dataclasses.dataclass(frozen=True)
class Parts:
    """Models that have been checked to agree with each other.

    The parallel model stands alone. Tacotron needs a duration model, and GPT a VAE. For mels that
    come without their pitch, the harmonic vocoder needs a pitch extractor.
    """

    acoustic: Bundle
    duration: Bundle | None = None
    pitch: Bundle | None = None
    vocoder: Choice = GRIFFIN_LIM
    espeak: str | None = None  # The version that the voice was made with, if it uses espeak-ng.
    dvae: Bundle | None = None

    def __post_init__(self) -> None:
        acoustic = self.acoustic
        if not acoustic.card.is_custom:
            acoustic.check_kind("parallel", "tacotron", "gpt")
        check_vocoder(self.vocoder)
        if acoustic.card.kind == "gpt":
            check_dvae(acoustic, self.dvae)
        elif self.dvae:
            raise InputError(f"{acoustic.source} makes no codes. Leave out {self.dvae.source}.")
        if acoustic.card.kind == "tacotron":
            self._check_durations()
        elif extra := self.duration or (self._knows_pitch and self.pitch):
            own = "durations" if acoustic.card.is_custom else "durations and pitch"
            raise InputError(f"{acoustic.source} predicts its own {own}. Leave out {extra.source}.")
        if self.pitch:
            self.pitch.check_kind("pitch")
        for reader in (self.pitch, self.vocoder):
            if isinstance(reader, Bundle):
                both = f"{(self.dvae or acoustic).source} and {reader.source}"
                self.audio.check_same(reader.audio, both)
        if acoustic.tokenizer.kind == "lexicon" and not acoustic.tokenizer.lexicon:
            raise InputError(
                f"{acoustic.source} has no lexicon, so it cannot read text. "
                "Prepare its data with --dictionary, or from TextGrids with a word tier."
            )
        for old in acoustic.kept:  # What speaks for each kept speaker must agree too.
            for speaker in old.kept_for[:1]:
                self.speaking_for(speaker)

    def speaking_for(self, speaker: str) -> "Parts":
        """These parts, or the earlier ones that they keep for this speaker."""
        acoustic, dvae = self.acoustic.speaking_for(speaker), self.dvae
        duration = self.duration and self.duration.speaking_for(speaker)
        if acoustic is self.acoustic and duration is self.duration:
            return self
        if dvae:
            dvae = next((old for old in dvae.kept if _made_codes_of(old, acoustic)), dvae)
        return dataclasses.replace(self, acoustic=acoustic, duration=duration, dvae=dvae)

    @property
    def audio(self) -> AudioSpec:
        return (self.dvae or self.acoustic).audio

    @property
    def _knows_pitch(self) -> bool:
        card = (self.dvae or self.acoustic).card
        return knows_pitch(card.kind, card.model)

    def _check_durations(self) -> None:
        if self.duration is None:
            raise InputError(
                f"{self.acoustic.source} needs a duration model to speak. Add --duration."
            )
        self.duration.check_kind("duration")
        both = f"{self.acoustic.source} and {self.duration.source}"
        if odd := sorted(set(self.acoustic.card.speakers) ^ set(self.duration.card.speakers)):
            raise InputError(
                f"{both} do not both speak as {some(odd)}. Train them on the same data."
            )
        first, second = (
            f"{bundle.tokenizer.kind} symbols in {bundle.tokenizer.language}"
            for bundle in (self.acoustic, self.duration)
        )
        if first != second:
            raise InputError(f"{both} read {first} and {second}. Train them on the same data.")
        if odd := sorted(set(self.acoustic.symbols.names) ^ set(self.duration.symbols.names)):
            raise InputError(f"{both} do not both know {some(odd)}. Train them on the same data.")

    def with_vocoder(self, choice: Choice | None) -> "Parts":
        """Adds the shipped pitch extractor if one is needed. With no choice, the best that fits."""
        pitch = self.pitch
        if choice in (None, HARMONIC) and not self._knows_pitch and pitch is None:
            pitch = dataclasses.replace(Bundle.load(shipped.PITCH), source="the pitch extractor")
            if choice is None and pitch.audio != self.audio:
                choice, pitch = GRIFFIN_LIM, None
        return dataclasses.replace(self, vocoder=choice or HARMONIC, pitch=pitch)

    def save(self, folder: Path) -> None:
        parts = {part: getattr(self, part) for part in PARTS}
        bundles = {part: own for part, own in parts.items() if isinstance(own, Bundle)}
        if self.dvae:  # Of its earlier VAEs, a voice needs only those of the GPTs that it keeps.
            used = (old for old in self.dvae.kept if _made_codes_of(old, *self.acoustic.kept))
            bundles["dvae"] = dataclasses.replace(self.dvae, kept=tuple(used))
        for part, bundle in bundles.items():
            bundle.save(folder / part)
        fields = {
            "recipe": self.acoustic.card.kind,
            "parts": list(bundles),
            "vocoder": self.vocoder.card.kind if isinstance(self.vocoder, Bundle) else self.vocoder,
            "espeak": espeak.version() if self.acoustic.tokenizer.kind == "espeak" else None,
        }
        write_record(folder / "voice.json", "voice", fields, fixed=["parts"])
        for part in set(PARTS) - bundles.keys():
            remove(folder / part)

    @classmethod
    def load(cls, folder: Path) -> "Parts":
        if not folder.is_dir():
            raise InputError(f"There is no voice folder {folder}. {_CURE}")
        stored = read_record(folder / "voice.json", "voice", _CURE, _Stored)
        acoustic = Bundle.load(folder / "acoustic")
        duration, pitch, dvae, generator = (
            Bundle.load(folder / part) if part in stored.parts else None for part in PARTS[1:]
        )
        vocoder = generator if generator and stored.vocoder not in VOCODERS else stored.vocoder
        return cls(acoustic, duration, pitch, vocoder, stored.espeak, dvae).with_vocoder(vocoder)


def _made_codes_of(dvae: Bundle, *gpts: Bundle) -> bool:
    return any(gpt.config(models.GptConfig).dvae == dvae.identity for gpt in gpts)


def check_dvae(gpt: Bundle, dvae: Bundle | None) -> None:
    """A GPT that learned from a list knows only the size of its codebook."""
    if dvae is None:
        raise InputError(f"{gpt.source} needs the VAE of its codes to speak. Add --dvae.")
    dvae.check_kind("dvae")
    config = gpt.config(models.GptConfig)
    sizes = config.codebook_size, dvae.config(models.DvaeConfig).codebook_size
    if sizes[0] != sizes[1] or config.dvae not in ("", dvae.identity):
        raise InputError(
            f"{gpt.source} learned the {sizes[0]} codes of another VAE than {dvae.source}, which "
            f"has {sizes[1]}. Give the VAE that made its codes, as it was then."
        )
