"""How `voice` reads text, given the earlier work and the voice that it builds on."""

import contextlib
import dataclasses

from jaxtts.analysis.align import is_shipped_aligner
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.front_end import TextFlags, stored_tokenizer, with_front_end
from jaxtts.errors import InputError
from jaxtts.pipeline.models import check_shipped_aligner
from jaxtts.pipeline.stages import Request
from jaxtts.synthesis.folder import Parts
from jaxtts.text.tokenizer import Tokenizer


def for_voice(request: Request, flags: TextFlags, aligner: Bundle | None = None) -> Request:
    """What the flags leave open is as when the voice was begun, or as in the one it starts from."""
    earlier = stored_tokenizer(request.run_folder("data"))
    with contextlib.suppress(InputError):  # The data may be half made.
        earlier = earlier or _phonetic(Parts.load(request.out))
    start = _phonetic(Parts.load(request.init)) if request.init else None
    model = start if earlier in (None, start) else earlier
    source = with_front_end(request.source, flags, earlier, model)
    if aligner and is_shipped_aligner(aligner):
        check_shipped_aligner(source.tokenizer)
    return dataclasses.replace(request, source=source)


def _phonetic(voice: Parts) -> Tokenizer | None:
    """GPT's original front end is for no data."""
    return None if voice.acoustic.tokenizer.kind == "english" else voice.acoustic.tokenizer
