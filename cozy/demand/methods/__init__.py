"""The built-in methods, and finding the one that a name means. `cozy.demand.contract` says what a method is."""

import inspect
from pathlib import Path
from pkgutil import resolve_name

from cozy.base import plugins
from cozy.base.errors import InputError, suggest
from cozy.base.plugins import UsageError
from cozy.control.loader import Strategy, split_settings, with_settings

BUILT_IN = {  # Each is imported only when it is asked for.
    "no_dr": "cozy.demand.methods.no_dr:NoDr",
    "milp": "cozy.demand.methods.milp:Milp",
    "mpc": "cozy.demand.methods.mpc:Mpc",
    "ppo": "cozy.demand.methods.ppo:Ppo",
    "react": "cozy.demand.methods.react:React",
    "agent": "cozy.demand.methods.agent:Agent",
}
OFFLINE = ("no_dr", "milp", "mpc", "ppo", "agent")


def find_method(wanted: str) -> Strategy:
    """`NAME` or `file.py:Class`, either with `@key=value` settings."""
    reference, *pairs = split_settings(wanted)
    if reference.lower() in BUILT_IN:
        method = Strategy(reference.lower(), resolve_name(BUILT_IN[reference.lower()]))
    elif found := plugins.split_reference(reference):
        path, name = found
        module = plugins.load_module(path, "strategy")
        method = Strategy(name or path.stem, plugins.pick(module, name), file=Path(str(module.__file__)))
        _check(method)
    else:
        raise InputError(
            f"Unknown method '{reference}'. {suggest(reference, BUILT_IN)} For your own, write file.py:Class."
        )
    return with_settings(method, pairs)


def _check(method: Strategy) -> None:
    place = f"{method.file}: '{method.name}'"
    if not inspect.isclass(method.source) or not callable(getattr(method.source, "propose", None)):
        raise UsageError(f"{place} is not a class with a method propose(self, request). Make it one.")
    try:
        inspect.signature(method.source).bind()
    except TypeError as error:
        raise UsageError(f"{place} cannot be created: {error}. Give it a default; @NAME=VALUE then sets it.") from None
