# SHIM
from jaxtts.audio.contour import CLOSE_CENTS, is_close, pitch_scores  # noqa: F401
