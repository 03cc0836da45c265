"""What must be set before JAX starts, to keep clear of faults in the releases that we admit."""

import importlib.metadata
import importlib.util
import os

# On a CPU, these keep a product's packed right side for as long as its address stays the same. So
# a new array in a freed one's place is multiplied as if it were the old one.
_STALE_PRODUCTS = "0.7.2", "0.8.0", "0.8.1"


def apply() -> None:
    # libtpu may read these flags too, and an unknown one is fatal.
    if importlib.metadata.version("jaxlib") in _STALE_PRODUCTS and not importlib.util.find_spec(
        "libtpu"
    ):
        os.environ["XLA_FLAGS"] = f"--xla_cpu_use_xnnpack=false {os.environ.get('XLA_FLAGS', '')}"
