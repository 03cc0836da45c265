# SHIM
from jaxtts.io.textfile import AUTO, FOR_NUMBERS, code_pages, encoding_for  # noqa: F401
