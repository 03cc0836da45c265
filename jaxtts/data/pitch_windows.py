# SHIM
from jaxtts.data.pitch_examples import Distortion, pitch_windows  # noqa: F401
