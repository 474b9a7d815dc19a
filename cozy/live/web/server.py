"""Taking a port, and serving on it until a signal."""

import errno
import re
import socket
from contextlib import suppress

from cozy import limits
from cozy.errors import InputError
from cozy.live.web.guard import is_loopback

_MOST_CONNECTIONS = 500
_UNREAD_MS = 20_000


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


def serve(app: object, listener: socket.socket) -> None:
    import uvicorn

    config = uvicorn.Config(
        app,  # type: ignore[arg-type]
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
        uvicorn.Server(config).run([listener])
