"""Signing requests with the keys that were given for this server, in turn."""

import asyncio
import base64
import re
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

import httpx2

from cozy.llm.config import Config
from cozy.llm.text import server_error


class NoReply(Exception):
    """The model did not reply this time. Asking again may go better."""


class KeyPool(httpx2.Auth):
    """A key that is refused is dropped, and one that is rate-limited rests. Either way the next is tried at once."""

    def __init__(self, config: Config) -> None:
        basic = basic_login(config)
        logins = [f"Bearer {key}" for key in config.keys] or [f"Basic {basic}" if basic else ""]
        self._free_at = dict.fromkeys(logins, 0.0)  # When each Authorization header may next be used.
        # Rounds take no time, so a run that never waited would be over before a minute's limit had passed.
        self._longest_wait_s = 4 * config.timeout_s

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        if request.method == "GET":  # A key that may not list the models may still ask one.
            yield _signed(request, next(iter(self._free_at)))
            return
        untried = set(self._free_at)
        while True:
            login = await self._next_login()
            untried.discard(login)
            response = yield _signed(request, login)
            await response.aread()
            if refuses_key(response) and len(self._free_at) > 1:
                del self._free_at[login]
                continue
            if response.is_error:
                self._rest(login, response)
            if response.status_code != 429 or not untried:
                return

    def _rest(self, login: str, response: httpx2.Response) -> None:
        """A 429 is about one key. Any other Retry-After is about the whole server.

        The header is taken away, or OpenAI's client would wait for this key while another may be free sooner.
        """
        free_at = time.monotonic() + _wait_s(response.headers.pop("Retry-After", ""))
        for each in [login] if response.status_code == 429 else self._free_at:
            self._free_at[each] = max(self._free_at[each], free_at)

    async def _next_login(self) -> str:
        login = min(self._free_at, key=self._free_at.__getitem__)
        wait_s = self._free_at[login] - time.monotonic()
        if wait_s > self._longest_wait_s:
            raise NoReply("the server asked for a longer wait than the time limit allows")
        await asyncio.sleep(max(wait_s, 0))
        self._free_at[login] = time.monotonic()
        return login


def refuses_key(response: httpx2.Response) -> bool:
    """Gemini answers a bad key with a 400 that says so."""
    if response.status_code == 400:
        return "api key" in server_error(response.content).message.lower()
    return response.status_code in (401, 402, 403)


def basic_login(config: Config) -> str:
    """The name and password in the URL, as a proxy in front of a local server may want them."""
    if not config.url or not (config.url.username or config.url.password):
        return ""
    return base64.b64encode(unquote(f"{config.url.username}:{config.url.password or ''}").encode()).decode()


def _signed(request: httpx2.Request, login: str) -> httpx2.Request:
    """The request with our headers alone. OpenAI's client adds any that OPENAI_* variables name, for any server."""
    headers = {"Accept": "application/json", "Accept-Encoding": "identity", "User-Agent": "cozy"}
    if request.content:
        headers["Content-Type"] = "application/json"
    if login:
        headers["Authorization"] = login
    return httpx2.Request(request.method, request.url, headers=headers, content=request.content)


def _wait_s(retry_after: str) -> float:
    """The header is a number of seconds or a date (RFC 9110, section 10.2.3)."""
    text = retry_after.strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    return 0
