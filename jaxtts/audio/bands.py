# SHIM
from jaxtts.audio.spec import band_centres, filterbank  # noqa: F401
