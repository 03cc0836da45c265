"""A bundle is one trained model, with everything needed to run it and nothing that executes."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict, TypeVar

import numpy as np

from jaxtts.audio.spec import AudioSpec, stored_spec
from jaxtts.bundle.arrays import (
    Arrays,
    add_prefix,
    first_mismatch,
    read_arrays,
    strip_prefix,
    write_arrays,
)
from jaxtts.config import check_sizes, flatten, from_dict
from jaxtts.errors import InputError
from jaxtts.io.records import Count, read_record, reporting_damage, write_record
from jaxtts.io.storage import digest, replacing
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import StoredTokenizer, Tokenizer
from jaxtts.text.tokens import PAD, SILENCE

CUSTOM = "custom:"  # The kind of a user's own model is this and the name of its class.
_CURE = "Copy the whole folder again, or export the model from its run."
_TRAINING_CURE = "Convert the checkpoint again."
_WEIGHTS = "weights.safetensors"

C = TypeVar("C")


class StoredCard(TypedDict):
    kind: str
    model: dict[str, Any]  # Its class checks it, when the network is built.
    audio: dict[str, Any] | None
    text: StoredTokenizer | None
    symbols: list[str] | None
    speakers: NotRequired[list[str]]


class _StoredBundle(StoredCard):
    origin: dict[str, Any]
    kept: NotRequired[Count]
    kept_for: NotRequired[list[str]]


def fixed_keys(card: StoredCard) -> list[str]:
    """The keys that the weights depend on. Speakers' names, language and words may be edited."""
    settings = flatten({"model": card["model"], "audio": card["audio"]})
    return ["kind", *settings, "text.kind", "symbols"]


@dataclasses.dataclass(frozen=True)
class Card:
    """What a model is: all that a bundle holds beside its weights."""

    kind: str
    model: Mapping[str, Any]  # The network's config.
    audio: AudioSpec | None = None
    tokenizer: Tokenizer | None = None
    symbols: Symbols | None = None
    speakers: tuple[str, ...] = ()  # In id order, if it has several.

    @property
    def is_custom(self) -> bool:
        return self.kind.startswith(CUSTOM)

    def to_json(self) -> StoredCard:
        stored = StoredCard(
            kind=self.kind,
            model=dict(self.model),
            audio=dataclasses.asdict(self.audio) if self.audio else None,
            text=self.tokenizer.to_json() if self.tokenizer else None,
            symbols=list(self.symbols.names) if self.symbols else None,
        )
        return stored | {"speakers": list(self.speakers)} if self.speakers else stored

    @classmethod
    def from_json(cls, stored: StoredCard) -> "Card":
        text, names = stored["text"], stored["symbols"]
        has_fixed_table = not text or text["kind"] == "english" or stored["model"].get("phones")
        if names is not None and not has_fixed_table and names[:2] != [PAD, SILENCE]:
            raise ValueError(f"`symbols` must start with {PAD} and {SILENCE}")
        return cls(
            stored["kind"],
            stored["model"],
            None if stored["audio"] is None else stored_spec(stored["audio"]),
            Tokenizer.from_json(text) if text else None,
            Symbols(tuple(names)) if names else None,
            tuple(stored.get("speakers", ())),
        )


class _StoredTraining(TypedDict):
    step: Count | None
    settings: dict[str, Any]
    helpers: list[str]
    updates: dict[str, Count]


class Moments(NamedTuple):
    """The state of Adam or RAdam, by the names of the parameters."""

    updates: int
    first: Arrays
    second: Arrays


@dataclasses.dataclass(frozen=True)
class Training:
    """What only training needs of a converted checkpoint. It adds two files to the bundle."""

    step: int | None = None
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # By their flags' names.
    helpers: Mapping[str, Arrays] = dataclasses.field(default_factory=dict)  # These two by network.
    moments: Mapping[str, Moments] = dataclasses.field(default_factory=dict)

    def save(self, folder: Path) -> None:
        arrays: Arrays = {}
        for name, weights in self.helpers.items():
            arrays |= add_prefix(f"weights/{name}/", weights)
        for name, (_, first, second) in self.moments.items():
            arrays |= add_prefix(f"first/{name}/", first) | add_prefix(f"second/{name}/", second)
        write_arrays(folder / "training.safetensors", arrays)
        fields = {"step": self.step, "settings": dict(self.settings), "helpers": list(self.helpers)}
        fields["updates"] = {name: moments.updates for name, moments in self.moments.items()}
        write_record(folder / "training.json", "training", fields, fields, ["training.safetensors"])

    @classmethod
    def find(cls, folder: Path) -> "Training | None":
        if not any((folder / f"training.{end}").exists() for end in ("json", "safetensors")):
            return None
        stored = read_record(folder / "training.json", "training", _TRAINING_CURE, _StoredTraining)
        arrays = read_arrays(folder / "training.safetensors", _TRAINING_CURE)
        moments = {
            name: Moments(
                count,
                strip_prefix(f"first/{name}/", arrays),
                strip_prefix(f"second/{name}/", arrays),
            )
            for name, count in stored["updates"].items()
        }
        helpers = {name: strip_prefix(f"weights/{name}/", arrays) for name in stored["helpers"]}
        return cls(stored["step"], stored["settings"], helpers, moments)


@dataclasses.dataclass(frozen=True)
class Bundle:
    card: Card
    weights: Mapping[str, np.ndarray] = dataclasses.field(repr=False)
    origin: Mapping[str, Any]  # The data or file, the step and the code that made it.
    source: str = "the model"  # Where it was read from, for messages.
    kept: tuple["Bundle", ...] = ()  # Earlier models, for the speakers that it has not trained on.
    kept_for: tuple[str, ...] = ()  # If it is such a model, its speakers.
    record: str = "bundle.json"  # The file in `source` that holds the card.

    # A card may lack these, but the kinds of model that are asked for them have them.
    @property
    def audio(self) -> AudioSpec:
        return self._part(self.card.audio, "audio")

    @property
    def tokenizer(self) -> Tokenizer:
        return self._part(self.card.tokenizer, "text")

    @property
    def symbols(self) -> Symbols:
        return self._part(self.card.symbols, "symbols")

    def _part(self, part: Any, name: str) -> Any:
        if part is None:
            raise InputError(f"{self.source} has no `{name}` in its {self.record}. {_CURE}")
        return part

    @property
    def identity(self) -> str:
        arrays = (self.weights[name].tobytes() for name in sorted(self.weights))
        return digest(self.card.to_json(), *arrays)

    @property
    def is_converted(self) -> bool:
        return "converted_from" in self.origin

    def for_speaker(self, speaker: str) -> "Bundle":
        """This model, or the earlier one that it keeps for this speaker."""
        return next((old for old in self.kept if speaker in old.kept_for), self)

    def config(self, kind: type[C]) -> C:
        """The network's settings."""
        with reporting_damage(f"{self.source}/{self.record}", _CURE, "model"):
            return check_sizes(from_dict(kind, self.card.model))

    def check_kind(self, *kinds: str) -> None:
        if self.card.kind not in kinds:
            raise InputError(
                f"{self.source} holds a model of kind {self.card.kind}. "
                f"Give one of kind {' or '.join(kinds)}."
            )

    def check_fit(
        self, wanted: Mapping[str, Any], design: str = "", cure: str = "Export it again."
    ) -> None:
        """Refuses weights of other names or shapes. `design` says where `wanted` comes from."""
        if misfit := first_mismatch(self.weights, wanted):
            design = design or f"its settings (`model`, `audio` and `speakers` in {self.record})"
            raise InputError(f"The weights in {self.source} do not fit {design}: {misfit}. {cure}")

    def save(self, folder: Path, training: Training | None = None) -> None:
        card, extras = self.card.to_json(), {"kept": len(self.kept), "kept_for": self.kept_for}
        extras = {name: value for name, value in extras.items() if value}
        fields = {**card, "origin": dict(self.origin), **extras}
        fixed = [*fixed_keys(card), *extras]
        with replacing(folder) as partial:
            partial.mkdir(exist_ok=True)
            write_arrays(partial / _WEIGHTS, self.weights)
            write_record(partial / "bundle.json", "bundle", fields, fixed, [_WEIGHTS])
            if training:
                training.save(partial)
            save_kept(partial, self.kept)

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        stored = read_record(folder / "bundle.json", "bundle", _CURE, _StoredBundle)
        weights = read_arrays(folder / _WEIGHTS, _CURE)
        kept, kept_for = load_kept(folder, stored.get("kept", 0)), stored.get("kept_for", [])
        with reporting_damage(folder / "bundle.json", _CURE):
            card = Card.from_json(stored)
            if not set(kept_for) <= set(card.speakers):
                raise ValueError("`kept_for` has a name that is not among its `speakers`")
        return cls(card, weights, stored["origin"], str(folder), kept, tuple(kept_for))


def save_kept(folder: Path, kept: Sequence[Bundle]) -> None:
    for number, bundle in enumerate(kept):
        bundle.save(folder / "kept" / str(number))


def load_kept(folder: Path, count: int) -> tuple[Bundle, ...]:
    return tuple(Bundle.load(folder / "kept" / str(number)) for number in range(count))
