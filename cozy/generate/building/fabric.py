"""Constructions to suit a climate, and the surfaces that are made of them."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from cozy.building.energyplus.model import Model
from cozy.conditions.climate import Climate
from cozy.generate.building.surfaces import Surface, Vertex


class Standard(NamedTuple):
    """U-values in W/m²K, air films included. Cozy's own figures, typical of new buildings."""

    name: str
    wall_u: float
    roof_u: float
    window_u: float
    solar_gain: float
    slab_insulation_m2k_w: float


def standard_for(climate: Climate) -> Standard:
    heating_kd = climate.heating_degree_days()
    if heating_kd >= 4500:
        return Standard("very cold", 0.22, 0.14, 1.4, 0.40, 2.5)
    if heating_kd >= 3000:
        return Standard("cold", 0.30, 0.18, 1.8, 0.38, 1.5)
    if heating_kd >= 1500:
        return Standard("temperate", 0.38, 0.20, 2.0, 0.35, 1.0)
    if climate.cooling_degree_days() < 1200:
        return Standard("mild", 0.50, 0.24, 2.6, 0.25, 0.0)
    return Standard("hot", 0.60, 0.24, 2.8, 0.23, 0.0)


# Thickness in m, conductivity in W/mK, density in kg/m³ and specific heat in J/kgK.
_MATERIALS = {
    "Brick": (0.1, 0.8, 1700, 840),
    "Concrete": (0.12, 1.7, 2200, 900),
    "Plasterboard": (0.0125, 0.2, 800, 1000),
    "Roofing": (0.01, 0.17, 1100, 1400),
    "Wood": (0.025, 0.14, 600, 1600),
}
_RESISTANCES_M2K_W = {"Carpet": 0.1, "Cavity": 0.18, "Ceiling tiles": 0.3, "Door core": 0.3, "Soil": 2.0}
_WALL_FILMS_M2K_W, _ROOF_FILMS_M2K_W = 0.17, 0.14
_LEAKAGE_M3_S_PER_M2 = 0.00015


def add_constructions(model: Model, climate: Climate, surfaces: Sequence[Surface]) -> None:
    """A construction for each kind of surface and what is behind it. Layers run from the far side into the room."""
    standard = standard_for(climate)
    resistances = dict(_RESISTANCES_M2K_W)
    for name, (thickness_m, conductivity, density, specific_heat) in _MATERIALS.items():
        properties = {"conductivity": conductivity, "density": density, "specific_heat": specific_heat}
        model.add("Material", name, roughness="MediumRough", thickness=thickness_m, **properties, solar_absorptance=0.6)
        resistances[name] = thickness_m / conductivity

    def insulated(name: str, u_value: float, films_m2k_w: float, outermost: str, *inner: str) -> list[str]:
        rest_m2k_w = films_m2k_w + sum(resistances[layer] for layer in (outermost, *inner))
        resistances[name] = round(1 / u_value - rest_m2k_w, 3)
        return [outermost, name, *inner]

    soil = ["Soil"]
    if standard.slab_insulation_m2k_w:
        resistances["Slab insulation"] = standard.slab_insulation_m2k_w
        soil.append("Slab insulation")
    slab = ["Ceiling tiles", "Concrete", "Carpet"]
    constructions = {
        "wall to air": insulated("Wall insulation", standard.wall_u, _WALL_FILMS_M2K_W, "Brick", "Plasterboard"),
        "wall to ground": [*soil, "Concrete"],
        "wall to room": ["Plasterboard", "Cavity", "Plasterboard"],
        "floor to air": insulated("Floor insulation", standard.wall_u, _WALL_FILMS_M2K_W, "Wood", *slab[1:]),
        "floor to ground": [*soil, "Concrete", "Carpet"],
        "floor to room": slab,
        "ceiling to air": insulated(
            "Roof insulation", standard.roof_u, _ROOF_FILMS_M2K_W, "Roofing", "Concrete", "Ceiling tiles"
        ),
        "ceiling to ground": [*soil, "Concrete"],
        "ceiling to room": slab[::-1],
        "door": ["Wood", "Door core", "Wood"],
        "window": ["Glazing"],
        "furniture": ["Wood"],
    }
    for name, resistance in resistances.items():
        if name not in _MATERIALS:
            model.add("Material:NoMass", name, roughness="MediumRough", thermal_resistance=resistance)
    glazing = {"u_factor": standard.window_u, "solar_heat_gain_coefficient": standard.solar_gain}
    model.add("WindowMaterial:SimpleGlazingSystem", "Glazing", **glazing)
    used = {"furniture", *map(_construction, surfaces), *(kind for each in surfaces for kind, _ in each.openings)}
    for name in sorted(used):
        outermost, *inner = constructions[name]
        layers = {f"layer_{number}": layer for number, layer in enumerate(inner, start=2)}
        model.add("Construction", name, outside_layer=outermost, **layers)

    # Deep soil stays at the year's mean air temperature.
    model.add(
        "SurfaceProperty:OtherSideCoefficients",
        "Deep soil",
        combined_convective_radiative_film_coefficient=0.0,
        constant_temperature=round(fmean(climate.daily_mean_c), 1),
        constant_temperature_coefficient=1.0,
    )


def add_surfaces(model: Model, surfaces: Sequence[Surface]) -> None:
    exposed_m2: dict[str, float] = {}
    for surface in surfaces:
        outdoors = surface.behind == "air"
        condition, other_side = {
            "air": ("Outdoors", ""),
            "ground": ("OtherSideCoefficients", "Deep soil"),
            "room": ("Surface", surface.twin),
        }[surface.behind]
        model.add(
            "BuildingSurface:Detailed",
            surface.name,
            surface_type="Roof" if outdoors and surface.kind == "ceiling" else surface.kind.title(),
            construction_name=_construction(surface),
            zone_name=surface.room,
            outside_boundary_condition=condition,
            outside_boundary_condition_object=other_side,
            sun_exposure="SunExposed" if outdoors else "NoSun",
            wind_exposure="WindExposed" if outdoors else "NoWind",
            vertices=[_coordinates("vertex", corner) for corner in surface.corners],
        )
        for number, (kind, corners) in enumerate(surface.openings, start=1):
            fields = {"surface_type": kind.title(), "construction_name": kind, "building_surface_name": surface.name}
            vertices = (_coordinates(f"vertex_{index}", corner) for index, corner in enumerate(corners, start=1))
            flat = {key: value for vertex in vertices for key, value in vertex.items()}
            model.add("FenestrationSurface:Detailed", f"{surface.name} {kind} {number}", **fields, **flat)
        if outdoors:
            exposed_m2[surface.room] = exposed_m2.get(surface.room, 0) + surface.area_m2

    for room, area_m2 in exposed_m2.items():
        model.add(
            "ZoneInfiltration:DesignFlowRate",
            f"{room} leakage",
            zone_or_zonelist_or_space_or_spacelist_name=room,
            schedule_name="Always",
            design_flow_rate=round(area_m2 * _LEAKAGE_M3_S_PER_M2, 6),
        )


def _construction(surface: Surface) -> str:
    return f"{surface.kind} to {surface.behind}"


def _coordinates(prefix: str, corner: Vertex) -> dict[str, float]:
    return {f"{prefix}_{axis}_coordinate": round(value, 4) + 0.0 for axis, value in zip("xyz", corner)}
