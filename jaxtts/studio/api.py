"""The studio's routes. Each change answers with the whole new state, which the page then draws."""

import asyncio
import concurrent.futures
import errno
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web

from jaxtts.errors import one_line
from jaxtts.server.guard import Guard, Refusal
from jaxtts.server.site import add_page, application
from jaxtts.studio.studio import Studio

T = TypeVar("T")

HOST = "127.0.0.1"

_MOST_BYTES = 100 << 20
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_SCRIPTS = "studio", "reading", "review", "voice", "microphone", "capture", "outbox", "link"


class _Asked(msgspec.Struct):
    """The fields of every request, whether they come as JSON or, beside audio, in the address."""

    id: str = ""
    text: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    upload: Annotated[str, msgspec.Meta(max_length=64)] = ""
    minutes: Annotated[float, msgspec.Meta(ge=0.1, le=1440)] = 5


class StudioApi:
    def __init__(self, studio: Studio) -> None:
        self._studio, self._thread = studio, concurrent.futures.ThreadPoolExecutor(1)
        takes, training = studio.takes, studio.training
        self._changes: dict[str, Callable[[_Asked], None]] = {
            "correct": lambda asked: studio.correct(asked.id, asked.text),
            "approve": lambda asked: takes.approve(asked.id),
            "delete": lambda asked: takes.delete(asked.id),
            "restore": lambda asked: takes.restore(asked.id),
            "erase": lambda _: takes.empty_bin(),
            "train": lambda asked: training.start(asked.minutes),
            "stop": lambda _: training.stop(),
        }
        self.app = application(Guard(HOST, None), _MOST_BYTES)
        add_page(self.app, "studio.html", ["studio.css", *(f"{name}.js" for name in _SCRIPTS)])
        self.app.add_routes(
            [
                web.get("/api/state", self.state),
                web.get("/api/training", self.training),
                web.get("/api/voice.zip", self.download),
                *(web.post(f"/api/{h.__name__}", h) for h in (self.room, self.take, self.hear)),
                web.post("/api/say", self.say),
                web.post(f"/api/{{change:{'|'.join(self._changes)}}}", self.change),
            ]
        )

    async def state(self, request: web.Request) -> web.StreamResponse:
        return web.json_response(await self._call(self._studio.state))

    async def training(self, request: web.Request) -> web.StreamResponse:
        return web.json_response(await self._call(self._studio.training.state))

    async def change(self, request: web.Request) -> web.StreamResponse:
        await self._call(self._changes[request.match_info["change"]], await self._read(request))
        return await self.state(request)

    async def room(self, request: web.Request) -> web.StreamResponse:
        advice = await self._call(self._studio.try_room, await request.read())
        return web.json_response({"advice": advice})

    async def take(self, request: web.Request) -> web.StreamResponse:
        if not (asked := await self._read(request)).upload:
            raise Refusal(400, "The take has no name.")
        wav = await request.read()
        name, advice = await self._call(self._studio.add, wav, asked.text, asked.upload)
        state = await self._call(self._studio.state)
        return web.json_response({"id": name, "advice": advice, "state": state})

    async def hear(self, request: web.Request) -> web.StreamResponse:
        wav = await self._call(self._studio.hear, (await self._read(request)).id)
        return web.Response(body=wav, content_type="audio/wav")

    async def say(self, request: web.Request) -> web.StreamResponse:
        wav = await self._call(self._studio.training.say, (await self._read(request)).text)
        return web.Response(body=wav, content_type="audio/wav")

    async def download(self, request: web.Request) -> web.StreamResponse:
        packed = await self._call(self._studio.training.packed)
        return web.Response(body=packed, content_type="application/zip")

    async def _read(self, request: web.Request) -> _Asked:
        """A tab that was left open must not write to the next corpus that gets this port."""
        if request.headers.get("X-Corpus") != self._studio.identity:
            raise Refusal(409, "The studio now has another corpus open. Reload the page.")
        try:
            if request.query:
                return msgspec.convert(dict(request.query), _Asked, strict=False)
            return msgspec.json.decode(await request.read(), type=_Asked)
        except (ValueError, RecursionError) as error:
            raise Refusal(400, f"The request is wrong: {str(error)[:200]}.") from None

    async def _call(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise Refusal(507, "The disk is full. Free some space on it.") from None
            raise Refusal(500, one_line(error)) from None
