# SHIM
from jaxtts.bundle.networks import compiled, weights_of, with_weights  # noqa: F401
