# SHIM
from jaxtts.corpus.columns import role_of  # noqa: F401
