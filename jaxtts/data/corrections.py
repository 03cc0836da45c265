# SHIM
from jaxtts.data.front_end import with_corrections  # noqa: F401
