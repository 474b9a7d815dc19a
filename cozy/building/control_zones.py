"""Choosing the zones that strategies control. The others keep their building's own schedules."""

from collections.abc import Collection, Iterable, Sequence

from cozy.base.errors import InputError, suggest
from cozy.base.tables import identifier
from cozy.building.protocol import Zone
from cozy.scenario import Scenario


def choose_controlled(zones: Sequence[Zone], scenario: Scenario, used: Collection[str] | None = None) -> list[Zone]:
    """The zones, of which only the chosen are still controlled.

    They are the scenario's `control.zones`; or else those that `used` names; or else all that can take a band.
    """
    stated = scenario.control.zones
    if stated:
        _check(zones, stated, scenario.building)
    if not stated and used is None:
        return list(zones)
    chosen = {_key(name) for name in stated or used or ()}
    remark = "it is not in control.zones" if stated else "nobody uses it, so it keeps its own schedules"
    return [
        zone if not zone.controlled or _keys(zone) & chosen else zone._replace(controlled=False, remark=remark)
        for zone in zones
    ]


def _check(zones: Sequence[Zone], stated: Iterable[str], building: object) -> None:
    by_key = {key: zone for zone in zones for key in _keys(zone)}
    for name in stated:
        zone = by_key.get(_key(name))
        if not zone:
            advice = suggest(name, (zone.name for zone in zones if zone.controlled))
            raise InputError(f"The scenario's control.zones names '{name}', which is no zone of {building}. {advice}")
        if not zone.controlled:
            raise InputError(
                f"The scenario's control.zones names '{name}', but {building} cannot give it a band: {zone.remark}. "
                "Leave it out."
            )


def _keys(zone: Zone) -> set[str]:
    return {_key(name) for name in (zone.name, zone.alias) if name}


def _key(name: str) -> str:
    return identifier(name).casefold()
