"""The limits on every HTTP request: its whole time, the size of its reply, and no redirects."""

import asyncio
import ipaddress
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from threading import Thread
from urllib.parse import urlsplit

import httpx2

from cozy.base import limits

_THREAD = "cozy-http"

# The library logs each URL, whose query may hold a key.
logging.getLogger("httpx2").addFilter(lambda record: record.threadName != _THREAD)


def within_limits(
    url: str, send: Callable[[httpx2.AsyncClient], Awaitable[httpx2.Response]], limit_s: float
) -> httpx2.Response:
    """Call `send` with a client for `url`. Raises TimeoutError or ConnectionError.

    The library's own time-out is on the wait between bytes, which a server that sends slowly never reaches.
    """
    outcome: Future[httpx2.Response] = Future()

    async def work() -> None:
        try:
            async with asyncio.timeout(limit_s), _client(url) as client:
                outcome.set_result(await send(client))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            outcome.set_exception(ConnectionError(cause_of(error)))
        except Exception as error:
            outcome.set_exception(error)

    # A thread of its own, since the caller's may have an event loop already, as a notebook's has.
    Thread(target=lambda: asyncio.run(work()), name=_THREAD, daemon=True).start()
    return outcome.result(limit_s)


def download(url: str, limit_s: float) -> httpx2.Response:
    """GET a URL within the limits."""
    return within_limits(url, lambda client: client.get(url), limit_s)


def is_too_long(response: httpx2.Response) -> bool:
    """Such a reply was not read to its end."""
    return len(response.content) > limits.REPLY_BYTES.most


def cause_of(error: BaseException | None) -> str:
    """Why a connection failed, in our own words, since the library's may quote what the server sent."""
    if not isinstance(error, httpx2.ConnectError):
        return "the connection broke"
    if "CERTIFICATE" in str(error).upper():
        return "its certificate is not trusted"
    return "it does not speak HTTPS" if "SSL" in str(error) else "no connection"


def _client(url: str) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers={"Accept-Encoding": "identity"},
        verify=_certificates(),
        trust_env=not _is_local(url),
        timeout=None,
        follow_redirects=False,
        event_hooks={"response": [_cap]},
    )


class _Capped(httpx2.AsyncByteStream):
    """A body that ends as soon as it is over the limit."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            yield chunk
            size += len(chunk)
            if size > limits.REPLY_BYTES.most:
                return

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _cap(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Capped(response.stream)
    response.headers.pop("Content-Encoding", None)  # Nothing is unpacked, so the cap on size is a cap on memory.


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _is_local(url: str) -> bool:
    """A site's proxy cannot reach this machine's own ports."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
