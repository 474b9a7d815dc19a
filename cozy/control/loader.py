"""Finding the strategy that a name means, and checking it before any simulation starts."""

import hashlib
import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from cozy.base import mirror, plugins
from cozy.base.errors import InputError, fahrenheit_problem, listing, suggest
from cozy.base.files import absolute, shipped
from cozy.base.plugins import UsageError
from cozy.control import adapters
from cozy.control.contract import IgnoresCo2
from cozy.control.thermostats import SetPointRule

Source = Callable[..., Any]


@dataclass(frozen=True)
class Strategy:
    """A group function or controller class, with its settings."""

    name: str
    source: Source
    settings: Mapping[str, Any] = field(default_factory=dict)
    file: Path | None = None
    own_rule: Source | None = None

    @property
    def label(self) -> str:
        """The name with its parameters, safe as a file name and to pass around."""
        text = "@".join([self.name, *(f"{key}={_without_folder(value)}" for key, value in self.settings.items())])
        return re.sub(r"[^\w@=.+-]", "_", text).lstrip(".")[:100]

    @property
    def is_controller(self) -> bool:
        return inspect.isclass(self.source)

    @property
    def reads_co2(self) -> bool:
        return isinstance(self.source, type) and not issubclass(self.source, IgnoresCo2)

    @property
    def set_point_rule(self) -> SetPointRule | None:
        return adapters.set_point_rule(self.label, self.own_rule) if self.own_rule else None

    @property
    def arguments(self) -> dict[str, Any]:
        """The settings as its code receives them. On a cluster's worker, a full path leads to the file's copy."""
        return {key: mirror.located(value) for key, value in self.settings.items()}

    def start(self) -> adapters.Decide:
        """What to call each round of one run."""
        if isinstance(self.source, type):
            return adapters.controller(self.label, self.source, self.arguments)
        return adapters.GroupFunction(self.label, self.source, self.arguments)


def _without_folder(value: Any) -> str:
    """A full path goes by its last name. A hash keeps it apart from a file of that name in another folder."""
    path = PureWindowsPath(str(value))  # It reads the paths of every platform.
    return f"{path.name}-{hashlib.sha256(str(value).encode()).hexdigest()[:6]}" if path.root else str(value)


def drop_in_files() -> dict[str, Path]:
    """`strategies/NAME.py` in the working folder, and in cozy's own checkout."""
    folders = (shipped("strategies"), Path("strategies").resolve())
    return {path.stem: path for folder in folders for path in sorted(folder.glob("[!_.]*.py"))}


def load_strategy(wanted: str | Source, built_in: Mapping[str, Source]) -> Strategy:
    """Load `NAME`, `file.py:name` (either with `@key=value` settings), a function or a class."""
    if not isinstance(wanted, str):
        if not (inspect.isclass(wanted) or inspect.isroutine(wanted)):
            raise InputError(f"{wanted!r:.80} is not a strategy. Pass a name, a function or the class itself.")
        file = getattr(inspect.getmodule(wanted), "__file__", None)
        return _checked(Strategy(wanted.__name__, wanted, file=Path(file) if file and Path(file).is_file() else None))

    reference, *pairs = split_settings(wanted)
    if reference.lower() in built_in:
        if own := drop_in_files().get(reference.lower()):
            raise InputError(f"'{reference}' is a built-in strategy, and {own} has that name too. Rename the file.")
        strategy = Strategy(reference.lower(), built_in[reference.lower()])
    elif found := plugins.split_reference(reference):
        strategy = _from_file(*found)
    elif reference in (files := drop_in_files()):
        strategy = _from_file(files[reference], None)
    else:
        raise InputError(
            f"Unknown strategy '{reference}'. {suggest(reference, [*built_in, *files])} "
            "For your own, write file.py:function."
        )
    return _checked(with_settings(strategy, pairs))


def presumed_label(wanted: str) -> str:
    """A strategy's label, found without importing it. The real one keeps a text setting such as 007 as it is typed."""
    reference, *pairs = split_settings(wanted)
    file, name = plugins.split_reference(reference) or (Path(), reference)
    settings = {key.strip(): _value(text.strip()) for key, _, text in (pair.partition("=") for pair in pairs)}
    return Strategy(name or file.stem, object, settings).label


def own_settings(source: Source) -> dict[str, Any]:
    """A strategy's settings and their defaults."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(source).parameters.items()
        if parameter.default is not parameter.empty and (inspect.isclass(source) or name not in adapters.OFFERED)
    }


def split_settings(wanted: str) -> list[str]:
    """The reference, then each `key=value`. An @ in a folder's name is not the start of a setting."""
    return re.split(r"@(?![^@]*\.py(?::|@|$))", wanted.strip())


def named_paths(values: Iterable[object]) -> list[Path]:
    """The files and folders that some of a strategy's settings name."""
    paths = []
    for value in values:
        with suppress(OSError, RuntimeError):  # Such as a text that is too long for a name.
            if isinstance(value, str) and value.strip("./\\~ ") and Path(value).expanduser().exists():
                paths.append(absolute(Path(value).expanduser()))
    return paths


def _from_file(path: Path, name: str | None) -> Strategy:
    module = plugins.load_module(path, "strategy")
    source = plugins.pick(module, name)
    own_rule = getattr(module, "generate_set_point", None)
    if getattr(own_rule, "__module__", "").startswith("cozy."):
        own_rule = None  # Imported from cozy, not defined here.
    return Strategy(name or path.stem, source, file=Path(str(module.__file__)), own_rule=own_rule)


def with_settings(strategy: Strategy, pairs: list[str]) -> Strategy:
    """From each `key=value`."""
    defaults, settings = own_settings(strategy.source), {}
    for pair in pairs:
        key, _, text = (part.strip() for part in pair.partition("="))
        if key not in defaults:
            known = suggest(key, defaults) if defaults else "It has none."
            raise UsageError(f"Strategy '{strategy.name}' has no setting '{key}'. {known}")
        value, default = _value(text), defaults[key]
        if isinstance(default, str):
            value = text
        numeric = isinstance(default, int | float) or (default is None and strategy.file is None)
        if not text or key in settings or (numeric and isinstance(value, str)):
            kind = "true" if isinstance(default, bool) else "NUMBER" if numeric else "VALUE"
            raise UsageError(f"Strategy '{strategy.name}': cannot use '@{pair}'. Write @{key}={kind}, once.")
        if strategy.file is None and key == "centre" and (problem := fahrenheit_problem(value)):
            raise UsageError(f"Strategy '{strategy.name}': centre = {problem}.")
        settings[key] = value
    return replace(strategy, settings=settings)


def _value(text: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for kind in (int, float):
        try:
            if math.isfinite(number := kind(text)):
                return number
        except ValueError:
            continue
    return text


def _checked(strategy: Strategy) -> Strategy:
    place = f"{strategy.file or 'Strategy'}: '{strategy.name}'"
    if strategy.is_controller and not callable(getattr(strategy.source, "decide", None)):
        raise UsageError(f"{place} is a class without a method decide(self, observation). Add one.")
    for name, parameter in inspect.signature(strategy.source).parameters.items():
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise UsageError(f"{place} takes '{name}' by position only. Remove the / from its parameters.")
        if parameter.default is not parameter.empty or parameter.kind in (
            parameter.VAR_KEYWORD,
            parameter.VAR_POSITIONAL,
        ):
            continue
        if strategy.is_controller:
            raise UsageError(f"{place} needs '{name}' to be created. Give it a default; @{name}=VALUE then sets it.")
        if name not in adapters.OFFERED:
            raise UsageError(
                f"{place} asks for '{name}', which cozy does not offer. {suggest(name, adapters.OFFERED)} "
                "If it is a setting, give it a default."
            )
    if strategy.own_rule:
        try:
            inspect.signature(strategy.own_rule).bind(23.0, 0.0)
        except TypeError:
            found = listing(inspect.signature(strategy.own_rule).parameters) if callable(strategy.own_rule) else "none"
            raise UsageError(
                f"{strategy.file}: generate_set_point must take (setpoint, atc); it takes {found}."
            ) from None
    return strategy
