"""Keeping windows and fans that run on a room's temperature from working against its heating."""

from cozy.building.energyplus.model import Fields, Model, upper
from cozy.building.energyplus.programs import Programs
from cozy.building.energyplus.thermostats import Bands, BandVariables
from cozy.building.energyplus.zones import PEOPLE_TARGET, Zones, split_by_member, zones_by_target

MARGIN_K = 1.0  # Nothing opens until the room is this far above its heating setpoint.
_LOWEST_OPENING_C = 15.0  # A lower limit is frost protection for ventilation that is always wanted.

_VENTILATION = "ZoneVentilation:DesignFlowRate"
_MINIMUM_INDOOR = "minimum_indoor_temperature"
# By object type: the field that names the zone, and the temperature above which air flows.
_THRESHOLDS = {
    _VENTILATION: (PEOPLE_TARGET, _MINIMUM_INDOOR),
    "ZoneVentilation:WindandStackOpenArea": ("zone_or_space_name", _MINIMUM_INDOOR),
    "ZoneMixing": ("zone_or_space_name", "minimum_receiving_temperature"),
    "ZoneCrossMixing": ("zone_or_space_name", "minimum_receiving_temperature"),
    "ZoneHVAC:ExhaustControl": ("zone_name", "minimum_zone_temperature_limit"),
    "AvailabilityManager:NightVentilation": ("control_zone_name", "ventilation_temperature"),
}
# These have no schedule for that temperature, so their operating schedule is switched off instead.
_FIXED_THRESHOLDS = {
    "ZoneEarthtube": ("zone_name", "minimum_zone_temperature_when_cooling", "schedule_name"),
    "ZoneCoolTower:Shower": ("zone_or_space_name", _MINIMUM_INDOOR, "availability_schedule_name"),
}
_NETWORK_THRESHOLD = "ventilation_control_zone_temperature_setpoint"


def follow_bands(programs: Programs, bands: Bands, zones: Zones) -> None:
    model = programs.model
    on_temperature = [name for name, each in model.all(_VENTILATION).items() if _opens(programs, each, _MINIMUM_INDOOR)]
    split_by_member(model, _VENTILATION, PEOPLE_TARGET, on_temperature)
    zone_of = {name: upper(found[0].name) for name, found in zones_by_target(model, zones.values()).items() if found}

    for kind, (target, threshold) in _THRESHOLDS.items():
        for fields in model.all(kind).values():
            zone = zone_of.get(upper(fields.get(target)), "")
            if zone in bands and _opens(programs, fields, threshold):
                _raise_threshold(programs, fields, threshold, bands[zone])
    for kind, (target, threshold, schedule) in _FIXED_THRESHOLDS.items():
        for fields in model.all(kind).values():
            zone = zone_of.get(upper(fields.get(target)), "")
            if zone in bands and _opens(programs, fields, threshold):
                _shut_while_cool(programs, fields, schedule, zone, bands[zone])
    for zone, band in bands.items():
        for kind, _, fan, _ in zones[zone].equipment:
            if kind == "Fan:ZoneExhaust" and _opens(programs, fan, "minimum_zone_temperature_limit"):
                _raise_threshold(programs, fan, "minimum_zone_temperature_limit", band)

    for zone, fields in _network_controls(model):
        mode = upper(fields.get("ventilation_control_mode"))
        if zone not in bands:
            continue
        if mode.endswith("ADAPTIVE") or fields.get("occupant_ventilation_control_name"):
            _shut_while_cool(programs, fields, "venting_availability_schedule_name", zone, bands[zone])
        elif mode.endswith(("TEMPERATURE", "ENTHALPY")) and _opens(programs, fields, _NETWORK_THRESHOLD):
            _raise_threshold(programs, fields, _NETWORK_THRESHOLD, bands[zone])


def _network_controls(model: Model) -> list[tuple[str, Fields]]:
    """An airflow network's venting controls, each with the upper-case name of the zone whose temperature it reads."""
    if not model.all("AirflowNetwork:MultiZone:Zone"):
        return []
    surfaces = {
        upper(name): fields
        for kind, name, fields in model.each()
        if model.schema.get_group(kind) == "Thermal Zones and Surfaces"
        and ("zone_name" in fields or "building_surface_name" in fields)
    }
    found = [(upper(each.get("zone_name")), each) for each in model.all("AirflowNetwork:MultiZone:Zone").values()]
    for control in model.all("AirflowNetwork:MultiZone:Surface").values():
        surface = surfaces.get(upper(control.get("surface_name")), {})
        wall = surfaces.get(upper(surface.get("building_surface_name")), surface)
        found.append((upper(wall.get("zone_name")), control))
    return found


def _opens(programs: Programs, fields: Fields, threshold: str) -> bool:
    """Whether air flows only above a temperature that a heated room can reach."""
    schedule = fields.get(f"{threshold}_schedule_name")
    if not schedule:
        return bool(fields.get(threshold, -100) >= _LOWEST_OPENING_C)
    values = programs.schedules.values(schedule)
    return programs.is_driven(schedule) or not values or max(values) >= _LOWEST_OPENING_C


def _raise_threshold(programs: Programs, fields: Fields, threshold: str, band: BandVariables) -> None:
    field, constant_c = f"{threshold}_schedule_name", fields.pop(threshold, 0)
    own = programs.scheduled(fields[field]) if fields.get(field) else constant_c
    programs.override_field(fields, field, band.holds, f"@Max {own} ({band.heating} + {MARGIN_K})", blank=constant_c)


def _shut_while_cool(programs: Programs, fields: Fields, schedule: str, zone: str, band: BandVariables) -> None:
    air = programs.sensor("Zone Mean Air Temperature", zone)
    programs.override_field(fields, schedule, f"{band.holds} && ({air} < {band.heating} + {MARGIN_K})", 0, blank=1)
