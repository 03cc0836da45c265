"""The settings that come with a vocoder: HiFi-GAN's `config.json`, or MelGAN's YAML."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from jaxtts.audio.spec import AudioSpec
from jaxtts.config import differences, flatten, from_dict
from jaxtts.errors import InputError


@dataclasses.dataclass(frozen=True)
class Settings:
    values: Mapping[str, Any]  # By dotted names.
    source: str

    @classmethod
    def from_json(cls, text: str, source: str) -> "Settings":
        try:
            return cls(flatten(dict(json.loads(text))), source)
        except (ValueError, TypeError, RecursionError) as error:
            place = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(f"{source}{place}: not a JSON object. Give the model's own.") from None

    @classmethod
    def from_yaml(cls, text: str, source: str) -> "Settings":
        """Its documents are merged."""
        merged: dict[str, Any] = {}
        try:
            for document in yaml.safe_load_all(text):
                merged.update(document or {})
        except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f", line {mark.line + 1}" if mark else ""
            cure = "Give --config the model's own."
            raise InputError(f"{source}{place}: not YAML settings. {cure}") from None
        return cls(flatten(merged), source)

    def required(self, names: Mapping[str, str]) -> dict[str, Any]:
        """The values by our names. `names` maps each of ours to the original's."""
        if missing := [theirs for theirs in names.values() if theirs not in self.values]:
            raise InputError(f"{self.source} lacks {missing[0]}. Give --config the model's own.")
        return {ours: self.values[theirs] for ours, theirs in names.items()}

    def optional(self, names: Mapping[str, str]) -> dict[str, Any]:
        values = {ours: self.values.get(theirs) for ours, theirs in names.items()}
        return {name: value for name, value in values.items() if value is not None}

    def audio_spec(self, names: Mapping[str, str], base: AudioSpec) -> AudioSpec:
        """The original code fixes the fields that `names` leaves out, as `base` has them."""
        fields = self.required(names)
        fields["fmin"] = fields["fmin"] or 0
        with contextlib.suppress(ValueError, TypeError):  # The spec will name a wrong rate.
            fields["fmax"] = fields["fmax"] or float(fields["sample_rate"]) / 2
        with self.blamed(names):
            return from_dict(AudioSpec, dataclasses.asdict(base) | fields)

    @contextlib.contextmanager
    def blamed(self, names: Mapping[str, str]) -> Iterator[None]:
        """Makes an error about a value name this file, and the value as the original does."""
        try:
            yield
        except InputError as error:
            cause = str(error).removeprefix("--")
            cause = re.sub(r"\w+(?= is )", lambda ours: names.get(ours[0], ours[0]), cause)
            raise InputError(f"{self.source}: {cause}") from None


def their_audio(spec: AudioSpec, names: Mapping[str, str], base: AudioSpec, source: str) -> dict:
    """The inverse of `Settings.audio_spec`."""
    if fixed := [text for name, text in differences(base, spec).items() if name not in names]:
        raise InputError(
            f"{source} has mels that the original code cannot make: {'; '.join(fixed)}. "
            "Train it with the preset's audio settings."
        )
    values = dataclasses.asdict(spec) | {"window_length": spec.window_length or spec.n_fft}
    return {theirs: values[ours] for ours, theirs in names.items()}
