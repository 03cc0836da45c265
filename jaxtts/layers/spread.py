# SHIM
from jaxtts.layers.norm import CepstralSpread  # noqa: F401
