"""Which model to ask, and where: from the environment, or a `.env` file in the working folder."""

import io
import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from platformdirs import user_cache_path

from cozy.base.errors import InputError
from cozy.base.extras import require_extra
from cozy.base.files import read_text, shipped

DEFAULT_TIMEOUT_S = 30.0


@dataclass(frozen=True)
class ModelConfig:
    prefix: str  # Of the variables' names, for messages.
    model: str
    url: SplitResult | None = field(repr=False)  # It may hold a password. Without one, only the cache answers.
    keys: tuple[str, ...] = field(repr=False)
    timeout_s: float
    cache_folder: Path

    @property
    def address(self) -> str:
        """The server's URL without the parts that may hold credentials."""
        return f"{self.url.scheme}://{self.url.netloc.rpartition('@')[2]}{self.url.path}" if self.url else ""

    @property
    def secrets(self) -> tuple[str, ...]:
        if not self.url:
            return self.keys
        login = self.url.password or self.url.username or ""
        return (*self.keys, login, unquote(login), *(value for _, value in parse_qsl(self.url.query)))


def setup_help(prefix: str) -> str:
    return (
        "For a local model, install Ollama (ollama.com), run `ollama pull llama3.2`, and put these lines in the\n"
        "environment, or in a file named .env in the working folder:\n"
        f"  {prefix}BASE_URL=http://localhost:11434/v1\n"
        f"  {prefix}MODEL=llama3.2\n"
        f"Any OpenAI-compatible server will do; a hosted one needs {prefix}API_KEY too.\n"
        f"See {shipped('docs') / 'language-models.md'}"
    )


def load_config(prefix: str = "LLM_") -> ModelConfig:
    """Read and check the variables that start with `prefix`. It makes no network call."""
    require_extra("llm", "A language model")
    real, saved = _with_prefix(dict(os.environ), prefix), _with_prefix(_dotenv(Path(".env"), prefix), prefix)
    values = saved | real
    model = values.get("MODEL", "")
    if not model:
        raise InputError(f"No language model is set up: {prefix}MODEL is not set.\n{setup_help(prefix)}")
    if not model.isprintable():
        raise InputError(f"{prefix}MODEL is {model!r:.80}, which is not a name. Give the model's name on one line.")
    folder = values.get("CACHE_DIR")
    return ModelConfig(
        prefix,
        model,
        _url(values.get("BASE_URL", ""), prefix),
        # The two variables are one setting, so a key in the environment is never mixed with a pool in the file.
        _keys(real if real.get("API_KEY") or real.get("API_KEY_POOL") else values, prefix),
        _timeout_s(values.get("TIMEOUT", ""), prefix),
        Path(folder).expanduser().absolute() if folder else user_cache_path("cozy") / "llm",
    )


def is_set_up(prefix: str = "LLM_") -> bool:
    """Whether a model or a server is named. If only one is, this is true and loading or using it then fails."""
    values, path = dict(os.environ), Path(".env")
    if path.is_file() and re.search(rf"(?m)^[^#\n]*\b{prefix}(MODEL|BASE_URL)", read_text(path)):
        require_extra("llm", "The language model in .env")
        values = _dotenv(path, prefix) | values
    return any(values.get(prefix + name, "").strip() for name in ("MODEL", "BASE_URL"))


def _with_prefix(values: dict[str, str], prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): text.strip() for name, text in values.items() if name.startswith(prefix)}


def _dotenv(path: Path, prefix: str) -> dict[str, str]:
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    if not path.is_file():  # A folder of that name is somebody's virtual environment.
        return {}
    readable = []
    for binding in parse_stream(io.StringIO(read_text(path))):
        text = binding.original.string
        if not binding.error and (binding.key is None or (binding.value is not None and binding.key.isidentifier())):
            readable.append(text)
        elif found := re.search(rf"\b{prefix}(BASE_URL|MODEL|API_KEY_POOL|API_KEY|TIMEOUT|CACHE_DIR)", text):
            line = binding.original.line + text.count("\n", 0, found.start())
            raise InputError(
                f"{path.absolute()}, line {line}: cannot be read. Write {found[0]}=value, and close any quotes."
            )
    return {name: text or "" for name, text in dotenv_values(stream=io.StringIO("".join(readable))).items()}


def _url(text: str, prefix: str) -> SplitResult | None:
    if not text:
        return None
    try:
        url = urlsplit(text)
        # An @ after the host means that a / ? or # in a password has cut the URL in the wrong place.
        whole = "@" not in url.query + url.fragment and not re.search(r"[^/]@", url.path)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and whole and _is_token(text):
            return url._replace(path=url.path.rstrip("/").removesuffix("/chat/completions"), fragment="")
    except ValueError:
        pass
    # The value is not shown: it may hold a password, or be a key in the wrong place.
    raise InputError(
        f"{prefix}BASE_URL is not a URL. Write it as http://HOST:PORT/v1 or https://HOST/v1, with no spaces."
    )


def _keys(values: dict[str, str], prefix: str) -> tuple[str, ...]:
    keys = []
    for name, parts in (
        ("API_KEY", [values.get("API_KEY", "")]),
        ("API_KEY_POOL", values.get("API_KEY_POOL", "").split(",")),
    ):
        for key in filter(None, map(str.strip, parts)):
            if not _is_token(key) or re.search("[,'\"]", key):
                raise InputError(
                    f"{prefix}{name} has a space, a quote or another character that no key has. Copy it again; "
                    f"several keys go in {prefix}API_KEY_POOL, with commas between them."
                )
            keys.append(key)
    return tuple(dict.fromkeys(keys))


def _is_token(text: str) -> bool:
    return re.fullmatch(r"[!-~]+", text) is not None


def _timeout_s(text: str, prefix: str) -> float:
    try:
        seconds = float(text or DEFAULT_TIMEOUT_S)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 3600:
        raise InputError(f"{prefix}TIMEOUT is {text!r:.20}. Give a number of seconds above 0 and up to 3600.")
    return seconds
