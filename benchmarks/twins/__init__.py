"""A PyTorch twin of each `paper` recipe's training step, for `training_speed.py`.

Each module has a `Step`, which is built from our weights and settings. Nothing here imports JAX,
so a twin's process holds only its own memory. Convolutions have their channels before time.
"""
