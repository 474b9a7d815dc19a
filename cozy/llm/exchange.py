"""One HTTP exchange, bounded in time and in size.

OpenAI's own package is not used for it. That adds headers from OPENAI_* variables whatever the server, reads replies of
any size, and limits the wait between bytes but not the whole.
"""

import asyncio
import ipaddress
import ssl
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2

from cozy import limits


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes | None  # None where it is longer than the limit.


def exchange(url: str, authorization: str | None, body: Mapping[str, Any] | None, limit_s: float) -> Response:
    """POST `body`, or GET without one. Raises TimeoutError or ConnectionError. Redirects are not followed."""
    outcome: Future[Response] = Future()

    async def work() -> None:
        try:
            async with asyncio.timeout(limit_s):
                outcome.set_result(await _request(url, authorization, body))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            outcome.set_exception(ConnectionError(_cause(error)))
        except Exception as error:
            outcome.set_exception(error)

    # A thread of its own, since the caller's may have an event loop already, as a notebook's has.
    Thread(target=lambda: asyncio.run(work()), daemon=True).start()
    return outcome.result(limit_s)


async def _request(url: str, authorization: str | None, body: Mapping[str, Any] | None) -> Response:
    # Uncompressed, so that the cap on size is a cap on memory.
    headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
    if authorization:
        headers["Authorization"] = authorization
    async with (
        httpx2.AsyncClient(verify=_certificates(), trust_env=not _is_local(url), timeout=None) as client,
        client.stream("GET" if body is None else "POST", url, headers=headers, json=body) as response,
    ):
        data = bytearray()
        async for chunk in response.aiter_raw():
            data += chunk
            if len(data) > limits.REPLY_BYTES.most:
                return Response(response.status_code, response.headers, None)
        return Response(response.status_code, response.headers, bytes(data))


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


def _cause(error: Exception) -> str:
    """In our own words, since the library's may quote what the server sent."""
    if not isinstance(error, httpx2.ConnectError):
        return "the connection broke"
    if "CERTIFICATE" in str(error).upper():
        return "its certificate is not trusted"
    return "it does not speak HTTPS" if "SSL" in str(error) else "no connection"
