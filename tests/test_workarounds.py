import importlib.metadata
import re
import sysconfig
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

from tests.support import python


@pytest.mark.parametrize(
    ("jaxlib", "tpu", "flags"),
    [
        ("0.7.2", "unused", "--xla_cpu_use_xnnpack=false --mine"),
        ("0.7.2", None, "--xla_cpu_use_xnnpack=false --mine"),
        ("0.7.2", "used", "--mine"),
        ("0.8.2", None, "--mine"),
    ],
)
def test_importing_switches_xnnpack_off_only_where_it_is_faulty(tmp_path, jaxlib, tpu, flags):
    (record := tmp_path / f"jaxlib-{jaxlib}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: jaxlib\nVersion: {jaxlib}\n")
    if tpu:
        (tmp_path / "libtpu.py").touch()
    program = "import os, jaxtts; print(os.environ['XLA_FLAGS'], end='')"
    given = {"XLA_FLAGS": "--mine", "JAX_PLATFORMS": "cpu" if tpu == "unused" else ""}
    assert python("-c", program, PYTHONPATH=str(tmp_path), **given).stdout == flags


@pytest.mark.skipif(
    importlib.metadata.version("jaxlib") != "0.7.2", reason="for the jaxlib of `make test-versions`"
)
def test_a_new_matrix_in_an_old_ones_place_is_multiplied_anew():
    """Most of these are wrong unless `jaxtts` was imported first."""
    random = np.random.RandomState(0)
    x = random.randn(122, 1536).astype(np.float32)
    for _ in range(12):
        kernel = random.randn(3, 512, 512).astype(np.float32)
        product = jnp.asarray(x) @ jnp.asarray(kernel).reshape(-1, 512)
        np.testing.assert_allclose(product, x @ kernel.reshape(-1, 512), atol=1e-2)


def test_training_leaves_torch_unloaded_but_importable():
    program = """
import importlib.util, sys, jaxtts.recipes.catalog
print("torch" in sys.modules, bool(importlib.util.find_spec("torch")))
"""
    assert python("-c", program).stdout == "False True\n"


def test_the_bundled_voice_speaks_where_no_framework_is_installed(tmp_path):
    frameworks = "jax", "jaxlib", "flax", "optax", "orbax", "tensorflow", "torch", "av"
    for path in Path(sysconfig.get_path("platlib")).iterdir():
        if re.split("[-_.]", path.name)[0] not in frameworks:
            (tmp_path / path.name).symlink_to(path)
    program = f"""
import importlib.util, jaxtts
assert not any(map(importlib.util.find_spec, {frameworks}))
assert jaxtts.load_voice().say("Hello.").wave.any()
"""
    python("-S", "-c", program, PYTHONPATH=str(tmp_path))  # `-S` hides the real site-packages.
