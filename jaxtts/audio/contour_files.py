# SHIM
from jaxtts.audio.contour import read_contour  # noqa: F401
