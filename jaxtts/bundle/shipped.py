"""The models that come with the package. docs/models.md says how each was made."""

from pathlib import Path

_FOLDER = Path(__file__).parent.parent / "shipped"

ALIGNER = _FOLDER / "aligner"
PITCH = _FOLDER / "pitch"
VOICE = _FOLDER / "voice"
VOCODER = VOICE / "vocoder"

BY_KIND = {"parallel": VOICE / "acoustic", "source-filter": VOCODER, "pitch": PITCH}
