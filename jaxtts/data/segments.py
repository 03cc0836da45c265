# SHIM
from jaxtts.data.vocoder_examples import Segments  # noqa: F401
