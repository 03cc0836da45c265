"""Loads the voices, opens the ports, and serves until it is stopped."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from aiohttp import web

from jaxtts.errors import InputError
from jaxtts.server.catalog import Catalog
from jaxtts.server.guard import KEY_VARIABLE, Guard, is_loopback
from jaxtts.server.openai_api import SAMPLE_RATE, OpenAiApi
from jaxtts.server.workers import Workers
from jaxtts.server.wyoming_api import MOST_EVENT_BYTES, WyomingApi

_log = logging.getLogger(__name__)

# These would quote a client's words in their warnings.
_SILENCED = "jaxtts.text", "jaxtts.synthesis", "aiohttp.server"


def serve_voices(paths: Sequence[Path], host: str, port: int, wyoming_port: int | None) -> None:
    check_port("--port", port)
    check_port("--wyoming_port", wyoming_port or 0)
    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    if not (key or is_loopback(host)):
        if wyoming_port is None:
            raise InputError(
                f"On {host} other computers can reach the server, so it needs a key. "
                f"Put one in the environment variable {KEY_VARIABLE}."
            )
        _log.warning("There is no %s, so speech over HTTP is off.", KEY_VARIABLE)
    catalog = Catalog(paths)
    with silenced():
        for voice in catalog.models.values():  # No client then waits for a first use.
            with contextlib.suppress(InputError):
                voice.say("Read 1 line, Dr. Li.", sample_rate=SAMPLE_RATE)
        asyncio.run(_serve(catalog, Guard(host, key), host, port, wyoming_port))


def check_port(flag: str, number: int) -> None:
    if not 0 <= number < 2**16:
        raise InputError(f"{flag} is {number}, but must be from 0 to {2**16 - 1}.")


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for log in map(logging.getLogger, _SILENCED):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        yield


async def _serve(
    catalog: Catalog, guard: Guard, host: str, port: int, wyoming_port: int | None
) -> None:
    workers = Workers()
    app = OpenAiApi(catalog, workers, guard).app
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.5)
    async with contextlib.AsyncExitStack() as stack:
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        with listening(host, port, "--port"):
            await web.TCPSite(runner, host, port).start()
        addresses = [f"Serving at {address('http', runner.addresses[0])}"]
        if wyoming_port is not None:
            converse = WyomingApi(catalog, workers).converse
            with listening(host, wyoming_port, "--wyoming_port"):
                server = await asyncio.start_server(
                    converse, host, wyoming_port, limit=MOST_EVENT_BYTES
                )
            stack.callback(server.close)
            addresses.append(f"Wyoming at {address('tcp', server.sockets[0].getsockname())}")
        print(*addresses, sep="\n", flush=True)
        await asyncio.Event().wait()


@contextlib.contextmanager
def listening(host: str, port: int, flag: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).rpartition(": ")[2]
        cure = f"Choose another {flag}{'' if is_loopback(host) else ', or check --host'}."
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. {cure}") from None


def address(scheme: str, socket_name: tuple) -> str:
    host, port = socket_name[:2]
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
