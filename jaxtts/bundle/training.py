# SHIM
from jaxtts.bundle.bundle import Moments, Training  # noqa: F401
