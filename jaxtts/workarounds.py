"""What must be set before a library starts, to keep clear of its faults and noise."""

import contextlib
import importlib.metadata
import importlib.util
import os
import sys
import types
from collections.abc import Iterator

# On a CPU, these versions cache a product's right operand by its address. So a new array in a freed
# one's place is multiplied as if it were the old one.
_JAXLIBS_WITH_STALE_PRODUCTS = "0.7.2", "0.8.0", "0.8.1"


def apply() -> None:
    try:
        has_fault = importlib.metadata.version("jaxlib") in _JAXLIBS_WITH_STALE_PRODUCTS
    except importlib.metadata.PackageNotFoundError:  # A parallel voice speaks without JAX.
        return
    # libtpu may read these flags too, and an unknown one is fatal.
    may_load_tpu = importlib.util.find_spec("libtpu") and os.environ.get("JAX_PLATFORMS") != "cpu"
    if has_fault and not may_load_tpu:
        os.environ["XLA_FLAGS"] = f"--xla_cpu_use_xnnpack=false {os.environ.get('XLA_FLAGS', '')}"


@contextlib.contextmanager
def without_torch() -> Iterator[None]:
    """For tensorboardX, which would spend seconds and 160 MB on torch for one type hint."""
    if "torch" in sys.modules:
        yield
        return
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["torch"]


@contextlib.contextmanager
def without_torchaudio() -> Iterator[None]:
    """For distillmos, which imports it only for its own command. It fits few builds of torch."""
    if "torchaudio" in sys.modules:
        yield
        return
    sys.modules["torchaudio"] = types.ModuleType("torchaudio")
    try:
        yield
    finally:
        del sys.modules["torchaudio"]


@contextlib.contextmanager
def quiet_libraries() -> Iterator[None]:
    """For ALSA, which prints a page from C about each device that is not there."""
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)


def quiet_tensorflow() -> None:
    # Importing JAX sets this to 1, at which tf.data warns whenever a batch waits on a compilation.
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL", "1") == "1":
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
