# SHIM
from jaxtts.data.vocoder_examples import GtaFolder  # noqa: F401
