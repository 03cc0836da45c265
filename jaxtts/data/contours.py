# SHIM
from jaxtts.data.annotations import Contours, measured_contours, supplied_contours  # noqa: F401
