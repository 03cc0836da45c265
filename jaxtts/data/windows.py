# SHIM
from jaxtts.data.mel_examples import sound_windows  # noqa: F401
