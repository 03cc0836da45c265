# SHIM
from jaxtts.data.mel_examples import ProsodyData, token_means  # noqa: F401
