# SHIM
from jaxtts.data.annotations import Suspects, left_out  # noqa: F401
