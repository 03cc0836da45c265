# SHIM
from jaxtts.audio.quality import earlier_rate, mean_spectrum  # noqa: F401
