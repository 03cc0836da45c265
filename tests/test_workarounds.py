import jax.numpy as jnp
import numpy as np

from tests.support import python


def test_a_new_matrix_in_an_old_ones_place_is_multiplied_anew():
    """Under jaxlib 0.7.2, most of these are wrong unless `jaxtts` was imported first."""
    random = np.random.RandomState(0)
    x = random.randn(122, 1536).astype(np.float32)
    for _ in range(12):
        kernel = random.randn(3, 512, 512).astype(np.float32)
        found = jnp.asarray(x) @ jnp.asarray(kernel).reshape(-1, 512)
        np.testing.assert_allclose(found, x @ kernel.reshape(-1, 512), atol=1e-2)


def test_training_leaves_torch_unloaded_but_importable():
    program = """
import importlib.util, sys, jaxtts.recipes.catalog
print("torch" in sys.modules, bool(importlib.util.find_spec("torch")))
"""
    assert python("-c", program).stdout == "False True\n"
