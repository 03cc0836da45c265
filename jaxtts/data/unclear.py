# SHIM
from jaxtts.data.cleaning import far_worse  # noqa: F401
