"""What every request must pass before any route sees it: Host, Origin, the token, and a small body."""

import asyncio
import secrets
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cozy.base import limits

_BODY_S = 10
_PAGES = ("/", "/docs")  # They hold no data, and ask for the token.
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NO_TOKEN = 401, "This server needs its token. Send it as 'Authorization: Bearer TOKEN'."


def is_loopback(host: str) -> bool:
    """By its spelling alone: another site can make its own name resolve to this machine."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope)
        if scope["type"] == "websocket":
            await (send({"type": "websocket.close"}) if refusal else self._app(scope, receive, send))
            return
        is_locked_page = refusal is _NO_TOKEN and scope["method"] == "GET" and scope["path"] in _PAGES

        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["status"] = 401 if is_locked_page else message["status"]
                challenge = {"WWW-Authenticate": "Bearer"} if message["status"] == 401 else {}
                MutableHeaders(scope=message).update(_HEADERS | challenge)
            await send(message)

        if not refusal or is_locked_page:
            if (body := await _small_body(receive)) is not None:
                waiting: list[Message] = [{"type": "http.request", "body": body}]

                async def again() -> Message:
                    return waiting.pop() if waiting else await receive()

                await self._app(scope, again, answer)
                return
            refusal = 413, f"Send a body of at most {limits.REQUEST_BYTES.most:,} bytes, within {_BODY_S} s."
        await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, answer)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._token and not is_loopback(_name_in(host)):
            return 403, "Without a token, this server answers only as localhost. Start it with --token."
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}".lower(), f"https://{host}".lower())
        is_embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and scope["path"] not in _PAGES
        if is_foreign or is_embedded:
            return 403, "Another site's page may not use this server."
        if self._token and not scope["path"].startswith("/static/") and not self._has_token(scope, headers):
            return _NO_TOKEN
        return None

    def _has_token(self, scope: Scope, headers: Headers) -> bool:
        """Never from the address, which ends up in logs. A browser's WebSocket can send only subprotocols."""
        token = str(self._token).encode()
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token):
            return True
        wanted = f"bearer.{token.hex()}".encode()
        return any(secrets.compare_digest(each.encode(), wanted) for each in scope.get("subprotocols", ()))


def _name_in(host: str) -> str:
    with suppress(ValueError):
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    return ""


async def _small_body(receive: Receive) -> bytes | None:
    body, most = b"", limits.REQUEST_BYTES.most
    with suppress(TimeoutError):
        async with asyncio.timeout(_BODY_S):
            while len(body) <= most:
                message = await receive()
                body += message.get("body", b"")
                if not message.get("more_body"):
                    return body if len(body) <= most and message["type"] == "http.request" else None
    return None
