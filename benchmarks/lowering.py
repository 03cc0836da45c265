"""A task's update as a TPU would get it, made on a machine that has none."""

import jax
import jax.export
import numpy as np

from jaxtts.training import devices
from jaxtts.training.feed import first_updates
from jaxtts.training.step import Update, first_state
from jaxtts.training.task import Task, TrainConfig


def lowered_for_tpu(task: Task, config: TrainConfig) -> jax.export.Exported:
    """With every phase, and the longest clips. `jax.export` refuses a call back to the host."""
    update, (batches,) = Update(task, config), first_updates(task, config, 1)
    inputs = devices.broadcast(first_state(task)), batches, update.plan(0, batches, [1.0])
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(np.shape(x), x.dtype), inputs)
    leaves, tree = jax.tree.flatten(shapes)

    def flat(*leaves: jax.Array) -> list[jax.Array]:
        return jax.tree.leaves(update.program(*jax.tree.unflatten(tree, leaves)))

    # Without the check of the platform, a CPU can compile the TPU's program.
    unchecked = [jax.export.DisabledSafetyCheck.platform()]
    return jax.export.export(jax.jit(flat), platforms=["tpu"], disabled_checks=unchecked)(*leaves)


def bytes_needed(update: jax.export.Exported) -> tuple[int, int]:
    """For the state and batches, and for working, as the CPU's compiler lays the program out."""
    shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in update.in_avals]
    # That pass lets a CPU merge what `remat` computes again with the first time, and keep it.
    options: dict[str, str | bool] = {"xla_disable_hlo_passes": "cse_barrier_expander"}
    memory = jax.jit(update.call).lower(*shapes).compile(options).memory_analysis()
    assert memory
    return memory.argument_size_in_bytes, memory.temp_size_in_bytes  # The results reuse the first.
