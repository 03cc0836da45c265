"""How near one pitch contour is to another, frame by frame. 0 Hz is unvoiced."""

import numpy as np

CLOSE_CENTS = 50


def is_close(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Where both are voiced and within a quarter tone."""
    cents = 1200 * np.abs(np.log2(np.maximum(found, 1) / np.maximum(true, 1)))
    return (found > 0) & (true > 0) & (cents <= CLOSE_CENTS)


def pitch_scores(found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The shares of voiced frames that are close, and of all frames whose voicing is right."""
    return {
        "within_50_cents": float(is_close(found, true).sum() / max(np.count_nonzero(true), 1)),
        "voicing": float(np.mean((found > 0) == (true > 0))),
    }
