# SHIM
from jaxtts.data.gpt_examples import Lines, lines_of  # noqa: F401
