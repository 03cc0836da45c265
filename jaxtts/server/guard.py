"""Who may use a server of ours: this computer's own programs, or whoever has the key."""

import hmac
import ipaddress
import urllib.parse

from aiohttp import web

KEY_VARIABLE = "JAXTTS_API_KEY"


class Refusal(Exception):
    """An answer in the shape of OpenAI's errors."""

    def __init__(
        self, status: int, message: str, param: str | None = None, code: str | None = None
    ) -> None:
        self.status, self.message, self.param, self.code = status, message, param, code

    def response(self) -> web.Response:
        kinds = {429: "rate_limit_error", 500: "server_error"}
        error = {"message": self.message, "type": kinds.get(self.status, "invalid_request_error")}
        headers = {429: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(self.status)
        body = {"error": error | {"param": self.param, "code": self.code}}
        return web.json_response(body, status=self.status, headers=headers)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, host: str, key: str | None) -> None:
        self._is_local, self._key = is_loopback(host), key
        self.needs_key = bool(key) or not self._is_local

    def check_sender(self, request: web.Request) -> None:
        """Any site that the user visits can send a request here, or point its own name here."""
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        is_foreign = origin is not None and origin.partition("://")[2].lower() != host.lower()
        # A picture, a sound or a script is fetched with no origin. A link may lead here.
        is_embedded = request.headers.get("Sec-Fetch-Dest", "document") != "document"
        is_embedded &= request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if is_foreign or is_embedded:
            raise Refusal(403, "Another site's page may not use this server.")
        if not self.needs_key and not is_loopback(_name_of(host)):
            cure = f"`jaxtts serve` takes other names once {KEY_VARIABLE} is set."
            raise Refusal(403, f"This server answers only to localhost. {cure}")

    def check_key(self, request: web.Request) -> None:
        if not self.needs_key:
            return
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        sent, key = (text.encode(errors="surrogateescape") for text in (given, self._key or ""))
        if not (key and scheme.lower() == "bearer" and hmac.compare_digest(sent.strip(), key)):
            cause = f"The key is wrong or missing. Send the one in the server's {KEY_VARIABLE}."
            raise Refusal(401, cause, code="invalid_api_key")


def _name_of(host: str) -> str:
    try:
        return urllib.parse.urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
