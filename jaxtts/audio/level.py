"""Finding where the speech in a recording lies, and bringing it to one loudness."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.ndimage import grey_opening, minimum_filter1d, uniform_filter1d

from jaxtts.audio.bumps import bumps
from jaxtts.audio.hearing import BLOCK_SECONDS, Heard, blocks_of, decibels, hear

_SPEECH_LEVEL_DB = -23.0  # Leaves room for the peaks of nearly any voice.
_RANGE_DB = 40.0  # Anything further below the loudest speech is not speech.
_CEILING = 0.89  # -1 dB, since a lossy codec overshoots.
_LIMITER_SECONDS = 0.02
_CLICK_SECONDS = 0.003  # A limiter this quick leaves no hole in the speech around a click.
_GAP_BLOCKS = 12  # Longer than the closure of a stop.


def speech_span(wave: np.ndarray, sample_rate: int) -> tuple[float, float]:
    """The start and end of the speech, in seconds."""
    return span_of(speech_blocks(hear(wave, sample_rate)))


def span_of(blocks: np.ndarray) -> tuple[float, float]:
    return float(blocks[0] * BLOCK_SECONDS), float((blocks[-1] + 1) * BLOCK_SECONDS)


def speech_blocks(heard: Heard) -> np.ndarray:
    """The numbers of the blocks with speech, without the clicks and thumps that stand apart.

    The threshold rises with the room's noise, which in a home recording is often within 40 dB
    of the voice.
    """
    is_bump, levels = bumps(heard)[0], heard.levels
    top = levels[~is_bump].max()
    threshold = np.clip(np.percentile(levels, 5) + 10, top - _RANGE_DB, top - 25)
    loud = np.flatnonzero(levels >= threshold)
    is_lasting = (grey_opening(levels, 3) >= threshold) & ~is_bump
    is_voiced = heard.is_voiced & ~is_bump
    is_whisper = is_voiced.sum() < 0.2 * is_lasting.sum()

    def is_speech(island: np.ndarray) -> bool:
        """A sound with no voice may be a whispered word, if it is soft or long."""
        is_soft = not is_bump[island].any() and (is_whisper or levels[island].max() < top - 10)
        seconds = is_lasting[island].sum() * BLOCK_SECONDS
        return bool(is_voiced[island].any() or seconds >= (0.1 if is_soft else 0.5))

    islands = np.split(loud, np.flatnonzero(np.diff(loud) > _GAP_BLOCKS) + 1)
    blocks = np.concatenate(list(filter(is_speech, islands)) or islands)
    return blocks if is_bump[blocks].all() else blocks[~is_bump[blocks]]


def levelled(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    """Scales the speech to a fixed mean power, and turns clicks and thumps down to its peak."""
    wave = wave - wave.mean()
    heard = hear(wave, sample_rate)
    is_bump, peak = bumps(heard)
    gain = _gain(heard.levels[~is_bump])
    room = 0.99 / (np.abs(wave).max() + 1e-20)
    if not is_bump.any() and room > 0.7 * gain:  # The voice's own peaks may cost it up to 3 dB.
        return (wave * min(gain, room)).astype(np.float32)
    ceilings = np.where(is_bump, min(peak * gain, 0.99), 0.99).astype(np.float32)
    ceilings = np.repeat(ceilings, blocks_of(wave, sample_rate).shape[1])
    ceilings = np.pad(ceilings, (0, len(wave) - len(ceilings)), constant_values=ceilings.min())
    return _held_under((wave * gain).astype(np.float32), ceilings, _CLICK_SECONDS * sample_rate)


def gain_to_level(wave: np.ndarray, sample_rate: int) -> float:
    """For synthetic speech, which has no clicks."""
    return _gain(decibels(blocks_of(wave, sample_rate).var(axis=1, dtype=np.float64)))


def _gain(levels: np.ndarray) -> float:
    power = np.mean(10 ** (levels[levels >= levels.max() - 25] / 10))
    return 10 ** (_SPEECH_LEVEL_DB / 20) / np.sqrt(power)


def limited(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    """Turns the wave down smoothly around each peak that is too high, and leaves the rest."""
    if np.abs(wave).max(initial=0) <= _CEILING:
        return wave
    return _held_under(wave, _CEILING, _LIMITER_SECONDS * sample_rate)


def _held_under(wave: np.ndarray, ceiling: float | np.ndarray, samples: float) -> np.ndarray:
    size = round(samples) | 1
    allowed = ceiling / np.maximum(np.abs(wave), ceiling)
    return wave * uniform_filter1d(minimum_filter1d(allowed, size), size)


def limited_pieces(pieces: Iterable[np.ndarray], sample_rate: int) -> Iterator[np.ndarray]:
    """`limited` for a wave that comes in pieces. Each sample waits for those that can affect it."""
    reach = round(_LIMITER_SECONDS * sample_rate) + 1
    held, sent = np.zeros(0, np.float32), 0
    for piece in pieces:
        held = np.concatenate([held, piece])
        if len(held) > sent + reach:
            yield limited(held, sample_rate)[sent:-reach]
            held = held[-2 * reach :]
            sent = len(held) - reach
    yield limited(held, sample_rate)[sent:]
