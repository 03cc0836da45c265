# SHIM
from jaxtts.legacy.convert import export  # noqa: F401
