"""Taking a port, and serving on it until a signal."""

import asyncio
import errno
import re
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.console.web.guard import is_loopback
from cozy.console.web.stream import LOOK_S

_MOST_CONNECTIONS = 500
_UNREAD_MS = 20_000
_REQUEST_S = 10


def check_token(token: str | None) -> None:
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise InputError("The token must be ASCII letters, digits or signs, without spaces. Choose another.")


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Done before any engine starts, so that a refusal comes at once."""
    check_token(token)
    if not token and not is_loopback(host):
        raise InputError(
            f"--host {host} opens the building to other machines, which needs a token. Set COZY_TOKEN, or pass --token."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Stop what is using it, or choose another with --port.") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port.") from None
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Closing waits for what was sent to be read, which may be never.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_MS)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Connection(H11Protocol):
    """Closed unless a request's headers arrive in time.

    uvicorn's own timer starts only after a first reply, and any byte stops it.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(_REQUEST_S, self._close_if_idle, self.cycle)

    def on_response_complete(self) -> None:
        self.loop.call_later(_REQUEST_S, self._close_if_idle, self.cycle)
        super().on_response_complete()

    def _close_if_idle(self, last_request: object) -> None:
        if self.cycle is last_request and self in self.connections:  # One that became a WebSocket has left them.
            self.transport.close()


def serve(app: object, listener: socket.socket, stop: Callable[[], None]) -> None:
    """At a signal it calls `stop` while the streams are still open, so that clients hear how the run ended."""

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            await asyncio.to_thread(stop)
            await asyncio.sleep(2 * LOOK_S)
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,  # type: ignore[arg-type]
        http=_Connection,
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        ws_max_size=limits.REQUEST_BYTES.most,
        ws_per_message_deflate=False,  # It would compress the same text anew for each client.
        timeout_graceful_shutdown=1,
    )
    with suppress(KeyboardInterrupt):
        Server(config).run([listener])
