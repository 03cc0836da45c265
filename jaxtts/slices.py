"""On a slice of several hosts, a TPU starts only when every host starts it.

So a command that runs on one host would wait for ever. These settings, which must come before JAX
first uses a device, make that host's chips a slice of their own.
"""

import importlib.util
import os
import sys
from pathlib import Path

_DEVICES = Path("/dev")
_CHIPS_ON_A_SLICES_HOST = 4
_ALONE = {
    "TPU_PROCESS_BOUNDS": "1,1,1",
    "TPU_HOST_BOUNDS": "1,1,1",
    "TPU_CHIPS_PER_PROCESS_BOUNDS": "2,2,1",
    "TPU_VISIBLE_CHIPS": "0,1,2,3",
    "TPU_WORKER_HOSTNAMES": "localhost",
    "TPU_WORKER_ID": "0",
    "CLOUD_TPU_TASK_ID": "0",
}


def keep_to_this_host() -> None:
    """It leaves alone a user who has chosen chips, or has joined the hosts in Python."""
    has_joined = "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()
    if has_joined or os.environ.keys() & {"TPU_VISIBLE_CHIPS", "TPU_VISIBLE_DEVICES"}:
        return
    # A TPU VM learns of its slice from a server, so any host with four chips may be part of one.
    if _local_chips() == _CHIPS_ON_A_SLICES_HOST:
        os.environ.update(_ALONE)
        os.environ.pop("TPU_PROCESS_ADDRESSES", None)
    elif "," in os.environ.get("TPU_WORKER_HOSTNAMES", ""):
        os.environ["JAX_PLATFORMS"] = "cpu"  # The layout of such a host's chips is not known.


def _local_chips() -> int:
    if not importlib.util.find_spec("libtpu"):
        return 0
    return len([*_DEVICES.glob("accel[0-9]*")] or [*_DEVICES.glob("vfio/[0-9]*")])
