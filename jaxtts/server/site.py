"""A web application with the guard, the errors and the static files that all our pages share."""

from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from aiohttp import web

from jaxtts.errors import InputError
from jaxtts.server.guard import Guard, Refusal
from jaxtts.server.workers import FAILED, Busy, log_failure

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_PAGE = Path(__file__).parent / "page"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; media-src blob:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(guard: Guard, most_bytes: int) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guard.check_sender(request)
            return await handler(request)
        except Refusal as refusal:
            return refusal.response()
        except InputError as error:
            return Refusal(400, str(error), "input").response()
        except Busy as busy:
            return Refusal(429, str(busy), code="rate_limit_exceeded").response()
        except web.HTTPException as error:
            cause = f"A request may have {most_bytes:,} bytes" if error.status == 413 else None
            return Refusal(error.status, f"{cause or error.reason}.").response()
        except Exception as error:
            log_failure(error)
            return Refusal(500, FAILED).response()

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app = web.Application(middlewares=[guarded], client_max_size=most_bytes)
    app.on_response_prepare.append(add_headers)
    return app


def add_page(app: web.Application, page: str, files: Iterable[str]) -> None:
    """Serves a page of `page/` at the root, with its own files and the shared ones."""
    app.router.add_get("/", _page_file(page))
    for name in ("style.css", "common.js", *files):
        app.router.add_get(f"/{name}", _page_file(name))


def _page_file(name: str) -> Handler:
    content, kind = (_PAGE / name).read_text("utf-8"), _MEDIA_TYPES[Path(name).suffix]

    async def send(request: web.Request) -> web.Response:
        return web.Response(text=content, content_type=kind)

    return send
