"""Decides from a `Fit` whether a recording says its text, and if not, what went wrong."""

from typing import Literal, NamedTuple

import numpy as np

from jaxtts.alignment.hmm.reader import Fit
from jaxtts.text.numbers import is_english


class _Limits(NamedTuple):
    misfit: float
    last_support: float  # Silence follows the last word, so its absence is the plainest.
    other_support: float
    extra_cost: float


# They were chosen on `ljspeech`, `bdl`, `librispeech`, `kerstin` and `nathalie`.
_ENGLISH, _OTHER = _Limits(0.72, -1.0, -3.0, 6.5), _Limits(0.77, -3.0, -9.0, 8.0)
_FEWEST_PHONES = 4  # A shorter word is often swallowed, in good reading too.
_FEWEST_TO_REVERSE = 8  # Fewer phones may sound much the same backwards.
_EXTRA_FRAMES = 100


class Misreading(NamedTuple):
    kind: Literal["other", "unfinished", "skipped", "extra"]
    word: int | None = None  # Its place in the utterance's written `words`.


def find_misreading(fit: Fit | None, language: str) -> Misreading | None:
    if fit is None:
        return Misreading("other")
    limits = _ENGLISH if is_english(language) else _OTHER
    if fit.misfit > limits.misfit and fit.phones.sum() >= _FEWEST_TO_REVERSE:
        return Misreading("other")
    if fit.support[-1] < limits.last_support:
        return Misreading("unfinished", int(fit.owners[-1]))
    support = np.where(fit.phones >= _FEWEST_PHONES, fit.support, np.inf)
    if support.min() < limits.other_support:
        return Misreading("skipped", int(fit.owners[support.argmin()]))
    worst_second = np.convolve(fit.costs, np.ones(_EXTRA_FRAMES)).max() / _EXTRA_FRAMES
    return Misreading("extra") if worst_second > limits.extra_cost else None
