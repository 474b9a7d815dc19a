"""Counting the fuel of a water heater as heating, as far as it heats rooms.

The engine meters all of it under WaterSystems. A program moves the rooms' share to the Heating meters, so that energy,
cost and carbon follow from the meters as for a boiler.
"""

from collections.abc import Iterator

from cozy.base.errors import InputError
from cozy.building.energyplus.model import upper
from cozy.building.energyplus.programs import AFTER_PLANT, Programs
from cozy.building.energyplus.systems import HvacComponent, Systems

_TANKS = ("WaterHeater:Mixed", "WaterHeater:Stratified")
_HEAT_TAKEN = {  # By the start of an object type's name: the variable of the heat that it takes from its loop.
    "Coil:Heating:WaterToAirHeatPump": "Heating Coil Source Side Heat Transfer Energy",
    "Coil:Heating:Water": "Heating Coil Heating Energy",
    "ZoneHVAC:Baseboard": "Baseboard Total Heating Energy",
    "ZoneHVAC:LowTemperatureRadiant": "Zone Radiant HVAC Heating Energy",
    "AirTerminal:SingleDuct:ConstantVolume:FourPipeBeam": "Zone Air Terminal Beam Sensible Heating Energy",
}


def meter_space_heat(programs: Programs, systems: Systems) -> None:
    if not any(programs.model.all(kind) for kind in _TANKS):
        return
    heats_rooms = {part for zone in systems.zones for parts in systems.serving(zone, "heating") for part in parts}
    for tank in sorted(part for part in heats_rooms if part.kind in _TANKS):
        heat_pumps = [
            part
            for part, fields in systems.fields.items()
            if part.kind.startswith("WaterHeater:HeatPump") and upper(fields.get("tank_name")) == tank.name
        ]
        users = _users(systems, {tank, *heat_pumps}, heats_rooms)
        hot_water = [
            term for part in sorted({tank, *users}) for term in _hot_water(programs, systems, part, heats_rooms)
        ]
        emitters = sorted(part for part in users & heats_rooms if "heating" in part.sides)
        share = _space_share(programs, tank, emitters, hot_water) if hot_water else None
        for fuel, variables in _fuels(programs, systems, tank, heat_pumps).items():
            _move_to_heating(programs, fuel, " + ".join(variables), share)


def _users(systems: Systems, heaters: set[HvacComponent], heats_rooms: set[HvacComponent]) -> set[HvacComponent]:
    """All that draws on the loops that some heaters supply, and on any further loops that lead to rooms."""
    users: set[HvacComponent] = set()
    sources = heaters
    while sources:
        supplied = [loop for loop in systems.demands if sources & systems.parts_of(loop)]
        found = {part for loop in supplied for part in systems.demands[loop]} - users - heaters
        users |= found
        sources = {part for part in found if part in heats_rooms and not part.sides}
    return users


def _hot_water(
    programs: Programs, systems: Systems, part: HvacComponent, heats_rooms: set[HvacComponent]
) -> Iterator[str]:
    """Erl terms for the heat in J that a part takes for hot water in a step."""
    if part.kind == "WaterUse:Connections":
        yield programs.sensor("Water Use Connections Plant Hot Water Energy", part.name)
    elif part.kind in _TANKS and part not in heats_rooms:
        yield f"(@Max 0 {programs.sensor('Water Heater Source Side Heat Transfer Energy', part.name)})"
    elif part.kind in _TANKS:
        fields = systems.fields[part]
        if fields.get("peak_use_flow_rate") and not fields.get("use_side_inlet_node_name"):  # It has its own taps.
            yield f"(@Max 0 (0 - {programs.sensor('Water Heater Use Side Heat Transfer Energy', part.name)}))"


def _space_share(programs: Programs, tank: HvacComponent, emitters: list[HvacComponent], hot_water: list[str]) -> str:
    """A variable with the rooms' share of all the heat that has been drawn since the warm-up."""
    space, water, share = (programs.variable(name) for name in ("space_heat", "water_heat", "space_share"))
    for emitter in emitters:
        variable = next((name for kind, name in _HEAT_TAKEN.items() if emitter.kind.startswith(kind)), None)
        if not variable:
            raise InputError(
                f"{programs.model.source}: {tank.kind} '{tank.name}' supplies both hot water and {emitter.kind} "
                f"'{emitter.name}', and cozy cannot tell how its fuel divides. Give the rooms a heater of their own."
            )
        programs.add(AFTER_PLANT, f"SET {space} = {space} + (@Abs {programs.sensor(variable, emitter.name)})")
    programs.add(
        AFTER_PLANT,
        *(f"SET {water} = {water} + {term}" for term in hot_water),
        *("IF WarmupFlag > 0", f"SET {space} = 0", f"SET {water} = 0", "ENDIF"),
        f"SET {share} = {space} / (@Max 1 ({space} + {water}))",
    )
    return share


def _fuels(
    programs: Programs, systems: Systems, tank: HvacComponent, heat_pumps: list[HvacComponent]
) -> dict[str, list[str]]:
    """By fuel, the sensors of what a tank and its heat pump use in a step."""
    fields = systems.fields[tank]
    used: dict[str, list[str]] = {}
    for field, purpose in (
        ("heater_fuel_type", ""),
        ("off_cycle_parasitic_fuel_type", "Off Cycle Parasitic "),
        ("on_cycle_parasitic_fuel_type", "On Cycle Parasitic "),
    ):
        fuel = upper(fields.get(field) or fields.get("heater_fuel_type"))
        used.setdefault(fuel, []).append(programs.sensor(f"Water Heater {purpose}{fuel} Energy", tank.name))
    for heat_pump in heat_pumps:
        coil = systems.fields[heat_pump].get("dx_coil_name")
        used.setdefault("ELECTRICITY", []).append(
            programs.sensor("Cooling Coil Water Heating Electricity Energy", coil)
        )
    return used


def _move_to_heating(programs: Programs, fuel: str, used: str, share: str | None) -> None:
    """Meter a share of some fuel as heating. A tank reheats after use, so the share is of the run's total so far."""
    heating, water = programs.variable("space_fuel"), programs.variable("water_fuel")
    programs.add(AFTER_PLANT, f"SET {heating} = {used}")
    if share:
        total, moved = programs.variable("all_fuel"), programs.variable("moved_fuel")
        programs.add(
            AFTER_PLANT,
            f"SET {total} = {total} + {heating}",
            f"SET {heating} = @Min {heating} (@Max 0 ({total} * {share} - {moved}))",
            f"SET {moved} = {moved} + {heating}",
            *("IF WarmupFlag > 0", f"SET {total} = 0", f"SET {moved} = 0", "ENDIF"),
        )
    programs.add(AFTER_PLANT, f"SET {water} = 0 - {heating}")
    for variable, end_use in ((heating, "Heating"), (water, "WaterSystems")):
        programs.model.add(
            "EnergyManagementSystem:MeteredOutputVariable",
            f"{variable} metered",
            ems_variable_name=variable,
            update_frequency="SystemTimestep",
            resource_type=fuel,
            group_type="Plant",
            end_use_category=end_use,
            units="J",
        )
