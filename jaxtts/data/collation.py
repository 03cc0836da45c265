# SHIM
from jaxtts.data.gpt_examples import Line, fits, line_examples  # noqa: F401
