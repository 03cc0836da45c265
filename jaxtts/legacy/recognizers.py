"""What `evaluate` and `split` share, to open a speech recogniser from Hugging Face."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

from jaxtts.errors import InputError
from jaxtts.legacy.torch_file import check_safe_torch

WHISPER_CODES = {"cmn": "zh", "nb": "no"}  # For espeak-ng's, where they differ.


@contextlib.contextmanager
def loading(name: str, what: str) -> Iterator[Any]:
    """Yields `transformers`, kept quiet. A failure becomes one line, which names it as `what`."""
    check_safe_torch(name)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, KeyError) as error:
        cause = str(error).strip().partition("\n")[0][:160]
        raise InputError(
            f"Cannot load {what} ({cause}). "
            "Check its name and the network, or give --recognizer a folder."
        ) from None


def whisper_code(language: str, known: Collection[str], name: str) -> str:
    """Refuses a language that the model of this `name` lacks."""
    base = language.partition("-")[0]
    if (code := WHISPER_CODES.get(base, base)) not in known:
        raise InputError(f"{name} does not know {language}. Give another --recognizer.")
    return code
