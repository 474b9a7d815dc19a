"""Scenarios: a TOML file and any overriding settings resolve into one frozen, serialisable `Scenario`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from cozy.errors import InputError, suggest
from cozy.files import shipped
from cozy.plugins import split_reference
from cozy.scenario.documents import merge, read_toml, validate
from cozy.scenario.settings import FORMAT, Scenario

__all__ = ["Scenario", "for_strategy", "load_scenario", "reference_scenarios"]

_PATH_KEYS = ("building", "weather", "occupants", "profiles", "comfort_data")


def reference_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("scenarios").glob("*.toml"))}


def load_scenario(scenario: str | PathLike[str] | Scenario | None = None, /, **settings: Any) -> Scenario:
    """Load a reference scenario by name, a TOML file or the defaults, and lay `settings` over it.

    The keywords are the file's keys. Paths in a file are relative to it; those in `settings` to the working folder.
    """
    if scenario is None:
        base: dict[str, Any] = {}
    elif isinstance(scenario, Scenario):
        base = scenario.model_dump(exclude_unset=True)
    else:
        base = _read(_find(scenario))
    changes = _anchor({key: value for key, value in settings.items() if value is not None}, Path())
    if "days" in changes:
        base.pop("end", None)
    if "end" in changes:
        base.pop("days", None)
    return _checked(merge(base, changes), "settings")


def for_strategy(scenario: Scenario, strategy: str) -> Scenario:
    """The scenario with its `per_strategy` table for one strategy applied."""
    return _with_table(scenario, strategy, "settings")


def _with_table(scenario: Scenario, strategy: str, source: object) -> Scenario:
    data = merge(scenario.model_dump(exclude_unset=True), scenario.per_strategy.get(strategy, {}))
    return validate(Scenario, data | {"per_strategy": {}}, f"{source}, per_strategy.{strategy}")


def _checked(data: Mapping[str, Any], source: object) -> Scenario:
    scenario = validate(Scenario, data, source)
    if scenario.days and scenario.end:
        raise InputError(f"{source}: 'days' and 'end' both set the length of the run. Keep one.")
    for strategy, table in scenario.per_strategy.items():
        if others := set(table) - {"control", "envelope", "fmu"}:
            raise InputError(
                f"{source}: per_strategy.{strategy} sets '{min(others)}'. It may set only control, envelope and fmu."
            )
        _with_table(scenario, strategy, source)
    return scenario


def _find(scenario: str | PathLike[str]) -> Path:
    path, references = Path(scenario), reference_scenarios()
    if str(scenario) in references:
        return references[str(scenario)]
    if not path.is_file() and not path.suffix:
        raise InputError(f"Unknown scenario '{scenario}'. {suggest(str(scenario), references)} Or give a TOML file.")
    return path


def _read(path: Path) -> dict[str, Any]:
    data: dict[str, Any] = {"name": path.stem} | _anchor(read_toml(path), path.parent)
    if isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise InputError(f"{path}: format {data['format']} is from a later cozy; this one reads {FORMAT}. Update cozy.")
    _checked(data, path)
    return data


def _anchor(data: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make paths absolute, so that the scenario means the same in any process."""
    anchored = dict(data)
    for key in _PATH_KEYS:
        if isinstance(data.get(key), str | PathLike):
            anchored[key] = (folder / Path(data[key]).expanduser()).resolve()
    if reference := split_reference(str(data.get("sensation", ""))):
        file, name = reference
        anchored["sensation"] = str((folder / file).resolve()) + (f":{name}" if name else "")
    return anchored
