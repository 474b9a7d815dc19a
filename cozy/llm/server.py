"""Getting a chat completion through OpenAI's client, which sends and retries, and learning what this server accepts.

Messages name the variable that holds the address, since a failed run's message is kept with the results.
"""

import asyncio
import base64
import re
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from httpx2 import AsyncClient, Auth, Request, Response

from cozy.base import limits
from cozy.base.errors import InputError, suggest
from cozy.llm.config import ModelConfig, setup_help
from cozy.llm.exchange import cause_of, is_too_long, within_limits
from cozy.llm.text import REFUSED_CALL, Scrubber, json_object, server_error, shortened

# Groq checks what the model wrote, and answers malformed output with a 400 that has one of these codes.
_MALFORMED_OUTPUT = {"tool_use_failed": REFUSED_CALL, "json_validate_failed": "the server refused the model's JSON"}
# By `finish_reason`. A truncated reply is not used, since it may say the opposite of the whole one.
_CUT_SHORT = {
    "length": "the reply was cut short at the limit on tokens",
    "content_filter": "the reply was cut short by the server's filter",
}
# What Google documents for a tool call that Gemini did not sign.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class NoReply(Exception):
    """The model did not reply this time. Asking again may go better."""


class KeyPool(Auth):
    """A key that is refused is dropped, and one that is rate-limited rests. Either way the next is tried at once."""

    def __init__(self, config: ModelConfig) -> None:
        basic = basic_login(config)
        logins = [f"Bearer {key}" for key in config.keys] or [f"Basic {basic}" if basic else ""]
        self._free_at = dict.fromkeys(logins, 0.0)  # When each Authorization header may next be used.
        # Wait for a rate limit to pass. Otherwise a whole run could finish, on fallbacks, within a minute's limit.
        self._longest_wait_s = 4 * config.timeout_s

    async def async_auth_flow(self, request: Request) -> AsyncGenerator[Request, Response]:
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

    def _rest(self, login: str, response: Response) -> None:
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


def refuses_key(response: Response) -> bool:
    """Gemini answers a bad key with a 400 that says so."""
    if response.status_code == 400:
        return "api key" in server_error(response.content).message.lower()
    return response.status_code in (401, 402, 403)


def basic_login(config: ModelConfig) -> str:
    """The name and password in the URL, as a proxy in front of a local server may want them."""
    if not config.url or not (config.url.username or config.url.password):
        return ""
    return base64.b64encode(unquote(f"{config.url.username}:{config.url.password or ''}").encode()).decode()


def _signed(request: Request, login: str) -> Request:
    """The request with our headers alone. OpenAI's client adds any that OPENAI_* variables name, for any server."""
    headers = {"Accept": "application/json", "Accept-Encoding": "identity", "User-Agent": "cozy"}
    if request.content:
        headers["Content-Type"] = "application/json"
    if login:
        headers["Authorization"] = login
    return Request(request.method, request.url, headers=headers, content=request.content)


def _wait_s(retry_after: str) -> float:
    """The header is a number of seconds or a date (RFC 9110, section 10.2.3)."""
    text = retry_after.strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    return 0


class Completion(NamedTuple):
    message: Mapping[str, Any]  # As the server sent it, so not yet scrubbed.
    served_by: str  # The server's own name for the model.
    fault: str = ""  # Why the model's reply cannot be used, if it cannot.


class Server:
    def __init__(self, config: ModelConfig) -> None:
        self._config, self._keys = config, KeyPool(config)
        self.scrubber = Scrubber([*config.secrets, basic_login(config), *_places(config)])
        self._models: list[str] | None = None  # None until the server has been reached.
        self._has_replied = False
        self._refused: set[str] = set()  # The request fields that this server does not take as they are.

    def reach(self, why: str = "") -> None:
        """Check once that the server answers. Any HTTP status counts, except a gateway's 502, 503 or 504."""
        if self._models is not None:
            return
        config = self._config
        if not config.url:
            raise InputError(f"{config.prefix}BASE_URL is not set{why}.\n{setup_help(config.prefix)}")
        import openai  # noqa: F401  (It takes a second, which must not count towards a time limit.)

        try:
            response = self._send(None, time.monotonic() + config.timeout_s)
        except NoReply as fault:
            cause = str(fault)
        else:
            if response.status_code == 200 and "html" in response.headers.get("content-type", ""):
                raise InputError(f"{config.prefix}BASE_URL is a web page, not a model server. {self._check_url}")
            if response.status_code not in (502, 503, 504):
                self._models = self._names_in(response)
                return
            cause = self._describe(response)
        raise InputError(
            f"The model server at {config.prefix}BASE_URL does not answer ({cause}){why}.\n"
            f"Start it, or correct {config.prefix}BASE_URL.\n{setup_help(config.prefix)}"
        )

    def complete(self, request: Mapping[str, Any]) -> Completion:
        """Send a request, adapting any field that the server refuses.

        Raises NoReply on failure. A lasting refusal before the model's first reply raises InputError instead.
        """
        deadline = time.monotonic() + self._config.timeout_s
        refused = set(self._refused)
        while True:
            response = self._send(_adapted(request, refused), deadline)
            completion = self._completion(response)
            if completion:
                # Signatures are given up for one request: the next conversation has good ones.
                self._has_replied, self._refused = True, refused - {"thought_signature"}
                return completion
            untried = [field for field in self._fields_to_blame(request, response) if field not in refused]
            if untried:
                refused.add(untried[0])
                continue
            is_lasting = 300 <= response.status_code < 500 and response.status_code not in (408, 409, 425, 429)
            if is_lasting and not self._has_replied:
                raise InputError(self._setup_problem(request, response))
            raise NoReply(self._describe(response))

    def _send(self, body: Mapping[str, Any] | None, deadline: float) -> Response:
        """Ask for a completion or, without a body, for the list of models. Any status is returned."""
        import openai

        config = self._config
        assert config.url
        query = dict(parse_qsl(config.url.query, keep_blank_values=True))

        async def send(http: AsyncClient) -> Response:
            http.auth = self._keys  # It replaces every header, and so the client's own key is only a stand-in.
            client = openai.AsyncOpenAI(
                api_key="unused", base_url=config.address, default_query=query, http_client=http, max_retries=2
            )
            try:
                if body is None:
                    return await client.get("/models", cast_to=Response)
                return await client.post("/chat/completions", body=body, cast_to=Response)
            except openai.APIStatusError as error:
                return error.response
            except openai.APIConnectionError as error:
                raise ConnectionError(cause_of(error.__cause__)) from None

        try:
            return within_limits(config.address, send, max(deadline - time.monotonic(), 0))
        except TimeoutError:
            raise NoReply(f"no reply within {config.timeout_s:g} s") from None
        except ConnectionError as error:
            raise NoReply(str(error)) from None

    def _fields_to_blame(self, request: Mapping[str, Any], response: Response) -> list[str]:
        """The fields that may have brought a refusal, the likeliest first."""
        complaint = server_error(response.content).message
        is_bad_request = response.status_code in (400, 422) and not refuses_key(response)
        if is_bad_request and re.search("thought.signature", complaint):
            return ["thought_signature"]
        if self._has_replied:
            return []
        suspects = []
        if is_bad_request:
            named = {"max_tokens": "max_completion_tokens", "temperature": "temperature"}
            suspects = [field for field, word in named.items() if word in complaint]
            suspects += [field for field in ("response_format", "tool_choice") if field in request]
        elif response.status_code in (500, 501) and re.search("schema|response_format", complaint):
            suspects = ["response_format"]
        return suspects

    def _completion(self, response: Response) -> Completion | None:
        if response.status_code == 400:
            error = server_error(response.content)
            if error.code in _MALFORMED_OUTPUT:
                return Completion({}, "", f"{_MALFORMED_OUTPUT[error.code]}: {self._printable(error.message)}")
        if response.status_code != 200:
            return None
        if is_too_long(response):
            return Completion({}, "", f"the reply is longer than {limits.REPLY_BYTES.most // 1024} kB")
        reply = json_object(response.content) or {}
        match reply:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                fault = _CUT_SHORT.get(str(choice.get("finish_reason")), "")
                return Completion(message, self._printable(reply.get("model")), fault)
        return None

    def _names_in(self, response: Response) -> list[str]:
        match json_object(response.content):
            case {"data": list(models)}:
                return [self._printable(model.get("id")) for model in models if isinstance(model, dict)]
        return []

    def _printable(self, value: object) -> str:
        return shortened(self.scrubber.line(value), 200) if isinstance(value, str) else ""

    def _describe(self, response: Response) -> str:
        if response.status_code == 200:
            return "the reply is not a chat completion"
        message = server_error(response.content).message
        # A refusal of a key often quotes a part of it, which could not be recognised.
        if message and (response.status_code == 402 or not refuses_key(response)):
            return f"HTTP {response.status_code}: {self._printable(message)}"
        return f"HTTP {response.status_code}"

    def _setup_problem(self, request: Mapping[str, Any], response: Response) -> str:
        config, prefix, said = self._config, self._config.prefix, self._describe(response)
        server = f"The model server at {prefix}BASE_URL"
        if refuses_key(response):
            if not config.keys:
                return f"{server} wants a key ({said}). Set {prefix}API_KEY."
            which = "the key" if len(config.keys) == 1 else "every key"
            return f"{server} refused {which} ({said}). Check {prefix}API_KEY or {prefix}API_KEY_POOL, and its account."
        if response.status_code < 400:
            return f"{server} redirects ({said}), and keys are not sent on. Set {prefix}BASE_URL to its final address."
        refused = f"{server} refused the request for model '{config.model}' ({said}).\n"
        if self._models and config.model in self._models and response.status_code != 404:
            skill = "call tools" if "tools" in request else "reply in JSON"
            return refused + f"Set {prefix}MODEL to a chat model that can {skill}."
        known = suggest(config.model, self._models) if self._models else self._check_url
        return refused + f"Check {prefix}MODEL; with Ollama, `ollama pull` it first. {known}"

    @property
    def _check_url(self) -> str:
        return f"Check {self._config.prefix}BASE_URL, which usually ends in /v1."


def _adapted(request: Mapping[str, Any], refused: set[str]) -> dict[str, Any]:
    """The request, with each refused field left out or put in its other form."""
    body = {field: value for field, value in request.items() if field not in refused}
    if "response_format" in refused and "response_format" in request:
        body["response_format"] = {"type": "json_object"}
    if "max_tokens" in refused:
        body["max_completion_tokens"] = request["max_tokens"]
    if "thought_signature" in refused:
        body["messages"] = [
            {**message, "tool_calls": [call | _NO_SIGNATURE for call in message["tool_calls"]]}
            if message.get("tool_calls")
            else message
            for message in request["messages"]
        ]
    return body


def _places(config: ModelConfig) -> list[str]:
    """How a server may quote its address. A host of one word is left, since it may be a model's name too."""
    host = (config.url and config.url.hostname) or ""
    return [config.address, host] if "." in host or ":" in host else [config.address]
