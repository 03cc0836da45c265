"""What the notebooks in `colab/` call.

Only one process can hold a TPU. So nothing here imports JAX: each command gets a process of its
own, and gives the accelerator back when it ends.
"""

import logging
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from jaxtts.errors import InputError, JaxttsError
from jaxtts.io.paths import as_path
from jaxtts.pipeline import pictures
from jaxtts.pipeline.practice import practice_sentences, write_practice_corpus

__all__ = ["practice_corpus", "run", "show", "start"]

_log = logging.getLogger(__name__)

_Path = str | os.PathLike[str]
_PROBE = "import jax; d = jax.local_devices(); print(d[0].platform, len(d), d[0].device_kind)"


def start(folder: _Path) -> tuple[Path, str]:
    """Makes the folder to work in. Returns it, and what JAX will use: `tpu`, `gpu` or `cpu`."""
    path = as_path(folder)
    path.mkdir(parents=True, exist_ok=True)
    _warn_of_jax()
    probe = subprocess.run([sys.executable, "-c", _PROBE], capture_output=True, text=True)
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2]
        raise JaxttsError(f"JAX does not start: {cause}. Restart the runtime, and run all again.")
    platform, count, kind = probe.stdout.splitlines()[-1].split(maxsplit=2)
    print(f"Devices: {count} × {kind}. Everything is kept in {path}.")
    if platform == "cpu":
        print("JAX found no accelerator. On Colab, choose one in Runtime > Change runtime type.")
    return path, platform


def practice_corpus(folder: _Path) -> Path:
    """A corpus in `folder`/practice that espeak-ng reads. It is made only once."""
    path = as_path(folder) / "practice"
    print("No corpus is given, so espeak-ng reads one. What learns from it sounds like that robot.")
    if not (path / "metadata.csv").exists():
        write_practice_corpus(path, practice_sentences())
    return path


def run(command: str, *arguments: Any, **flags: Any) -> None:
    """Runs `jaxtts COMMAND`, and prints what it says. Flags that are None or empty are left out.

    An interrupt is passed on, so that training saves. A second one ends the command at once.

    Raises:
        JaxttsError: if the command fails, so that the notebook stops.
    """
    _warn_of_jax()
    given = [f"--{name}={value}" for name, value in flags.items() if value not in (None, "")]
    last = ""
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "jaxtts", command, *given, "--", *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        start_new_session=True,  # Or Jupyter's interrupt would reach it too, and count twice.
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                print(line, end="", flush=True)
                last = line.strip() if line.startswith("error: ") else last
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            try:
                print(process.stdout.read(), end="")
                process.wait()
            finally:
                process.kill()
            raise
    if code := process.returncode:
        cause = last.removeprefix("error: ") or f"It ended with code {code}: see its output above."
        if code == -9:
            cause = "It was killed, as when memory runs out. Try a smaller batch_size."
        raise (InputError if code == 2 else JaxttsError)(f"jaxtts {command} failed. {cause}")


def show(path: _Path, data: _Path | None = None) -> None:
    """Shows a recording, a pitch `.csv`, a run's curves and newest plots, or a TextGrid.

    A TextGrid also needs the prepared `data` that holds its clip.
    """
    from IPython import display

    for item in pictures.items_to_show(as_path(path), None if data is None else as_path(data)):
        if isinstance(item, str):
            print(item)
        elif isinstance(item, bytes):
            display.display(display.Image(item, format="png"))
        else:
            wave = item.wave.clip(-1, 1)
            display.display(display.Audio(wave, rate=item.sample_rate, normalize=False))


def _warn_of_jax() -> None:
    if "jax" in sys.modules:
        _log.warning(
            "This notebook has imported JAX. If that holds the accelerator, commands cannot have "
            "it: restart the runtime, and leave JAX out of the cells."
        )
