"""Features that need one of cozy's extras."""

from importlib.util import find_spec

from cozy.errors import InputError

_MODULES = {
    "advisor": "sqlalchemy",
    "cluster": "distributed",
    "live": "fastapi_offline",
    "llm": "httpx2",
    "rl": "gymnasium",
}


def require_extra(extra: str, feature: str) -> None:
    if not find_spec(_MODULES[extra]):
        raise InputError(f"{feature} needs cozy's '{extra}' extra. In cozy's folder, run: pip install \".[{extra}]\"")
