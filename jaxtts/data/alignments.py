# SHIM
from jaxtts.data.annotations import (  # noqa: F401
    FROM_TEXTGRIDS,
    Alignments,
    frame_durations,
    frame_labeller,
    timed_tokens,
)
