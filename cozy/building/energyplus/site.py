"""Placing a model in a climate: its location, and the design days that size its plant."""

from cozy.building.energyplus.model import Model
from cozy.conditions.climate import Climate
from cozy.conditions.weather import Weather


def misplaced(model: Model, weather: Weather) -> list[str]:
    """A note where a model's plant is sized for somewhere else than its weather."""
    location = model.first("Site:Location")
    if not location or not weather.position or not model.all("SizingPeriod:DesignDay"):
        return []
    if (name := next(iter(model.all("Site:Location")))) == weather.place:
        return []  # Its coordinates may be mistyped, but the engine takes the weather's.
    latitude, longitude, _, _ = weather.position
    if abs(location.get("latitude", 0) - latitude) < 2 and abs(location.get("longitude", 0) - longitude) < 2:
        return []
    return [
        f"The model's plant is sized for {name}, "
        f"but the weather is {weather.place}'s. "
        'Set design_days = "weather" in a scenario to size it for that.'
    ]


def place_in(model: Model, climate: Climate) -> None:
    """Replace the model's location and sizing periods."""
    for kind in [kind for kind in model.objects if kind.startswith("SizingPeriod:")]:
        del model.objects[kind]
    location = {"latitude": climate.latitude, "longitude": climate.longitude}
    model.objects["Site:Location"] = {
        "Site": location | {"time_zone": climate.utc_offset_h, "elevation": climate.elevation_m}
    }

    design = climate.design
    days = (
        ("Winter", design.coldest_month, design.heating_c, design.heating_c, 0.0, 0.0),
        ("Summer", design.hottest_month, design.cooling_c, design.cooling_wet_bulb_c, design.cooling_range_k, 1.0),
    )
    for season, month, dry_bulb_c, wet_bulb_c, range_k, clearness in days:
        model.add(
            "SizingPeriod:DesignDay",
            f"{season} design day",
            month=month,
            day_of_month=21,
            day_type=f"{season}DesignDay",
            maximum_dry_bulb_temperature=round(dry_bulb_c, 1),
            daily_dry_bulb_temperature_range=round(range_k, 1),
            humidity_condition_type="WetBulb",
            wetbulb_or_dewpoint_at_maximum_dry_bulb=round(wet_bulb_c, 1),
            barometric_pressure=round(101_325 * (1 - 2.25577e-5 * climate.elevation_m) ** 5.2559),
            wind_speed=4.0,
            wind_direction=270.0,
            solar_model_indicator="ASHRAEClearSky",
            sky_clearness=clearness,
        )
