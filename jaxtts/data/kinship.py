# SHIM
from jaxtts.data.prepare import check_same_corpus, prepared_in, shares_recordings  # noqa: F401
