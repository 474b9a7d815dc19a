"""Getting a chat completion from a server within a time limit: keys, retries, and what this server accepts.

Messages name the variable that holds the address, since a failed run's message is kept with the results.
"""

import base64
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import unquote

from cozy.errors import InputError, suggest
from cozy.llm.config import Config, setup_help
from cozy.llm.exchange import Response, exchange
from cozy.llm.text import Scrubber, json_object, shortened

ATTEMPTS = 3
FIRST_PAUSE_S = 0.25


class NoReply(Exception):
    """The model did not reply this time. Asking again may go better."""


class Completion(NamedTuple):
    message: Mapping[str, Any] | None  # As the server sent it, so not yet scrubbed. None where it is too long.
    served_by: str  # The server's own name for the model.


class Server:
    def __init__(self, config: Config) -> None:
        self._config = config
        basic = _basic_login(config)
        self.scrubber = Scrubber([*config.secrets, basic, *_places(config)])
        # When each way of signing in may next be used. The one that has waited longest comes first.
        logins: list[str | None] = [f"Bearer {key}" for key in config.keys]
        self._free_at = dict.fromkeys(logins or [f"Basic {basic}" if basic else None], 0.0)
        self._models: list[str] | None = None  # None until the server has been reached.
        self._has_replied = False
        self._takes_schemas = self._takes_max_tokens = self._takes_tool_choice = True

    def reach(self, why: str = "") -> None:
        """Make sure, once, that a server is there. Any status shows it, but that of a gateway with none behind."""
        if self._models is not None:
            return
        config = self._config
        if not config.url:
            raise InputError(f"{config.prefix}BASE_URL is not set{why}.\n{setup_help(config.prefix)}")
        deadline = time.monotonic() + config.timeout_s
        for attempt in range(ATTEMPTS):
            try:
                time.sleep(_pause_s(attempt - 1, deadline) if attempt else 0)
                response = self._send("models", next(iter(self._free_at)), None, deadline)
            except NoReply as fault:
                cause = str(fault)
                break
            except ConnectionError as error:
                cause = str(error)
                continue
            cause = self._said(response)
            if response.status == 200 and "html" in response.headers.get("content-type", ""):
                raise InputError(f"{config.prefix}BASE_URL is a web page, not a model server. {self._check_url}")
            if response.status not in (502, 503, 504):
                self._models = self._names_in(response)
                return
        raise InputError(
            f"The model server at {config.prefix}BASE_URL does not answer ({cause}){why}.\n"
            f"Start it, or correct {config.prefix}BASE_URL.\n{setup_help(config.prefix)}"
        )

    def complete(self, request: Mapping[str, Any]) -> Completion:
        """Raises NoReply; or InputError where the set-up is wrong, which it is not once the model has replied."""
        deadline, failures = time.monotonic() + self._config.timeout_s, 0
        untried = set(self._free_at)
        while True:
            login = self._next_login(deadline)
            untried.discard(login)
            try:
                response = self._send("chat/completions", login, self._adapted(request), deadline)
            except ConnectionError as error:
                fault = str(error)
            else:
                if response.status == 200 and (completion := self._completion(response)):
                    self._has_replied = True
                    return completion
                fault = self._said(response)
                if response.status in (401, 402, 403) and len(self._free_at) > 1:
                    del self._free_at[login]
                    continue
                if not self._has_replied and self._adapt(request, response):
                    continue
                self._rest(login, response, failures)
                if response.status == 429 and untried:
                    continue
                if 300 <= response.status < 500 and response.status not in (408, 409, 425, 429):
                    raise NoReply(fault) if self._has_replied else InputError(self._cure(request, response))
            failures += 1
            if failures == ATTEMPTS or time.monotonic() + (pause_s := _pause_s(failures - 1, deadline)) >= deadline:
                raise NoReply(fault)
            time.sleep(pause_s)

    def _rest(self, login: str | None, response: Response, failures: int) -> None:
        """A 429 is about one key. Any other Retry-After is about the whole server."""
        if response.status == 429:
            self._free_at[login] = time.monotonic() + _retry_after_s(response, 2.0**failures)
        elif wait_s := _retry_after_s(response, 0):
            self._free_at = {each: max(at, time.monotonic() + wait_s) for each, at in self._free_at.items()}

    def _next_login(self, deadline: float) -> str | None:
        login = min(self._free_at, key=self._free_at.__getitem__)
        now = time.monotonic()
        wait_s = self._free_at[login] - now
        if now + wait_s >= deadline and wait_s > 0:
            # Rounds take no time, so a run that never waited would be over before a minute's limit had passed.
            if wait_s <= 4 * self._config.timeout_s:
                time.sleep(max(deadline - now, 0))
            raise NoReply("the server asked for a longer wait than the time limit allows")
        time.sleep(max(wait_s, 0))
        self._free_at[login] = time.monotonic()
        return login

    def _send(self, route: str, login: str | None, body: Mapping[str, Any] | None, deadline: float) -> Response:
        query = self._config.url.query if self._config.url else ""
        url = f"{self._config.address}/{route}" + (f"?{query}" if query else "")
        try:
            return exchange(url, login, body, max(deadline - time.monotonic(), 0))
        except TimeoutError:
            raise NoReply(f"no reply within {self._config.timeout_s:g} s") from None

    def _adapted(self, request: Mapping[str, Any]) -> dict[str, Any]:
        body = dict(request)
        if "response_format" in body and not self._takes_schemas:
            body["response_format"] = {"type": "json_object"}
        if "max_tokens" in body and not self._takes_max_tokens:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if not self._takes_tool_choice:
            body.pop("tool_choice", None)
        return body

    def _adapt(self, request: Mapping[str, Any], response: Response) -> bool:
        """Give up something that the server may have refused. Returns whether there was any such thing."""
        complaint, refused = self._said(response), response.status in (400, 422)
        if refused and self._takes_max_tokens and "max_completion_tokens" in complaint:
            self._takes_max_tokens = False
            return True
        blames_schema = response.status in (500, 501) and re.search("schema|response_format", complaint)
        if "response_format" in request and self._takes_schemas and (refused or blames_schema):
            self._takes_schemas = False
            return True
        if "tool_choice" in request and self._takes_tool_choice and refused:
            self._takes_tool_choice = False
            return True
        return False

    def _completion(self, response: Response) -> Completion | None:
        if response.body is None:
            return Completion(None, "")
        match reply := json_object(response.body) or {}:
            case {"choices": [{"message": dict(message)}, *_]}:
                return Completion(message, self._name(reply.get("model")))
        return None

    def _names_in(self, response: Response) -> list[str]:
        match json_object(response.body or b""):
            case {"data": list(models)}:
                return [self._name(model.get("id")) for model in models if isinstance(model, dict)]
        return []

    def _name(self, value: object) -> str:
        return shortened(self.scrubber.line(value), 200) if isinstance(value, str) else ""

    def _said(self, response: Response) -> str:
        if response.status == 200:
            return "the reply is not a chat completion"
        if response.status not in (401, 403):  # These often quote a part of the key, which could not be recognised.
            match json_object(response.body or b""):
                case {"error": {"message": str(text)}} | {"error": str(text)} | {"message": str(text)}:
                    return f"HTTP {response.status}: {self._name(text)}"
        return f"HTTP {response.status}"

    def _cure(self, request: Mapping[str, Any], response: Response) -> str:
        config, prefix, said = self._config, self._config.prefix, self._said(response)
        server = f"The model server at {prefix}BASE_URL"
        if response.status in (401, 402, 403):
            if not config.keys:
                return f"{server} wants a key ({said}). Set {prefix}API_KEY."
            which = "the key" if len(config.keys) == 1 else "every key"
            return f"{server} refused {which} ({said}). Check {prefix}API_KEY or {prefix}API_KEY_POOL, and its account."
        if response.status < 400:
            return f"{server} redirects ({said}), and keys are not sent on. Set {prefix}BASE_URL to its final address."
        refused = f"{server} refused the request for model '{config.model}' ({said}).\n"
        if self._models and config.model in self._models and response.status != 404:
            skill = "call tools" if "tools" in request else "reply in JSON"
            return refused + f"Set {prefix}MODEL to a chat model that can {skill} at temperature 0."
        known = suggest(config.model, self._models) if self._models else self._check_url
        return refused + f"Check {prefix}MODEL; with Ollama, `ollama pull` it first. {known}"

    @property
    def _check_url(self) -> str:
        return f"Check {self._config.prefix}BASE_URL, which usually ends in /v1."


def _basic_login(config: Config) -> str:
    """The name and password in the URL, as a proxy in front of a local server may want them."""
    if not config.url or not (config.url.username or config.url.password):
        return ""
    return base64.b64encode(unquote(f"{config.url.username}:{config.url.password or ''}").encode()).decode()


def _places(config: Config) -> list[str]:
    """How a server may quote its address. A host of one word is left, since it may be a model's name too."""
    host = (config.url and config.url.hostname) or ""
    return [config.address, *[host] * ("." in host or ":" in host)]


def _pause_s(retry: int, deadline: float) -> float:
    return max(min(FIRST_PAUSE_S * 2.0**retry, (deadline - time.monotonic()) / 4), 0)


def _retry_after_s(response: Response, default_s: float) -> float:
    """The header is a number of seconds or a date (RFC 9110, section 10.2.3)."""
    text = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    return default_s
