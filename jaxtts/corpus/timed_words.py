# SHIM
from jaxtts.corpus.textgrid import UNKNOWN_SPEECH, words_of  # noqa: F401
