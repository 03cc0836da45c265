"""The one list of the models and languages that jaxtts knows.

To add one, write its file and give it a line here. Entries are import strings, so that nothing is
imported until it is used: speaking loads no training code.
"""

import pkgutil
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """The roles that a kind of model can play."""

    network: str = ""  # Its Flax module. See `bundle/networks.py`.
    recipe: str = ""  # How it is trained. See `recipes/recipe.py`.
    acoustic: str = ""  # How it makes mels from text. See `synthesis/acoustic/base.py`.
    vocoder: str = ""  # How it makes waves from mels. See `synthesis/vocoders/base.py`.
    is_shipped: bool = False  # For a vocoder: a trained one is in `bundle/shipped.py`.


_GAN = ".synthesis.vocoders.gan:GanVocoder"

# The first acoustic model and the first vocoder are the defaults.
KINDS = {
    "parallel": Kind(
        ".models.parallel:ParallelModel",
        ".recipes.parallel:RECIPE",
        acoustic=".synthesis.acoustic.parallel:ParallelAcoustic",
    ),
    "tacotron": Kind(
        ".models.tacotron:Tacotron",
        ".recipes.tacotron:RECIPE",
        acoustic=".synthesis.acoustic.tacotron:TacotronAcoustic",
    ),
    "gpt": Kind(
        ".models.gpt:Gpt", ".recipes.gpt:RECIPE", acoustic=".synthesis.acoustic.gpt:GptAcoustic"
    ),
    "custom:": Kind(acoustic=".synthesis.acoustic.custom:CustomAcoustic"),  # And a class's name.
    "source-filter": Kind(
        ".models.source_filter:SourceFilter",
        ".recipes.source_filter:RECIPE",
        vocoder=".synthesis.vocoders.source_filter:SourceFilterVocoder",
        is_shipped=True,
    ),
    "harmonic": Kind(vocoder=".synthesis.vocoders.harmonic:HarmonicVocoder"),
    "griffin-lim": Kind(vocoder=".synthesis.vocoders.griffin_lim:GriffinLimVocoder"),
    "hifigan": Kind(".models.hifigan:HifiGan", ".recipes.hifigan:RECIPE", vocoder=_GAN),
    "melgan": Kind(".models.melgan:MelGan", ".recipes.melgan:RECIPE", vocoder=_GAN),
    "aligner": Kind(".models.aligner:Aligner", ".recipes.aligner:RECIPE"),
    "duration": Kind(".models.tacotron:DurationModel", ".recipes.duration:RECIPE"),
    "dvae": Kind(".models.dvae:Dvae", ".recipes.dvae:RECIPE"),
    "pitch": Kind(".models.pitch:PitchExtractor", ".recipes.pitch:RECIPE"),
}

# By code, without the region. Any other is read by `text/languages/generic.py`.
LANGUAGES = {
    "en": ".text.languages.en:English",
    "de": ".text.languages.de:German",
    "es": ".text.languages.es:Spanish",
    "fr": ".text.languages.fr:French",
    "it": ".text.languages.it:Italian",
    "ja": ".text.languages.ja:Japanese",
    "nl": ".text.languages.nl:Dutch",
    "pt": ".text.languages.pt:Portuguese",
}


def imported(entry: str) -> Any:
    """What an import string names. A leading dot stands for this package."""
    return pkgutil.resolve_name(f"jaxtts{entry}" if entry.startswith(".") else entry)


def entry_of(kind: str) -> Kind:
    """An unknown kind has no role."""
    name, colon, _ = kind.partition(":")
    return KINDS.get(name + colon, Kind())


def kinds_with(*roles: str) -> list[str]:
    return [name for name, kind in KINDS.items() if all(getattr(kind, role) for role in roles)]


def untrained_vocoders() -> list[str]:
    return [name for name in kinds_with("vocoder") if not KINDS[name].network]


def named_vocoders() -> list[str]:
    """Those that can be chosen by name, from the best down. Others are chosen by their bundle."""
    return [*kinds_with("vocoder", "is_shipped"), *untrained_vocoders()]
