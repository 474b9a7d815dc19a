"""Conversions of constructions, foundations, shading and daylighting, and of the engine's own settings."""

from collections import defaultdict

from cozy.building.energyplus.model import Fields, Model, upper
from cozy.building.energyplus.upgrade.conversion import CannotConvert, Conversion, add_new, objects_of, take

_BASE_SURFACES = "BuildingSurface:Detailed|(Wall|Roof|RoofCeiling|Ceiling|Floor)(:.*)?"


def _daylighting_points(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The one or two reference points became objects."""
    zone = fields["zone_name"]
    numbered = take(fields, r".*_[12]")
    fields["control_data"] = []
    for number in (1, 2) if float(fields.pop("number_of_points", 1)) == 2 else (1,):
        position = {
            f"{axis}_coordinate_of_reference_point": numbered.get(f"{axis}_{number}", default)
            for axis, default in (("x", 0), ("y", 0), ("z", 0.8))
        }
        point = add_new(model, "Daylighting:ReferencePoint", f"{zone}_DaylRefPt{number}", zone_name=zone, **position)
        fields.setdefault("glare_calculation_daylighting_reference_point_name", point)
        fields["control_data"].append(
            {
                "daylighting_reference_point_name": point,
                "fraction_of_zone_controlled_by_reference_point": numbered.get(f"fraction_{number}", 2 - number),
                "illuminance_setpoint_at_reference_point": numbered.get(f"setpoint_{number}", 500),
            }
        )


def _perimeter_method(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The method followed from which field was filled."""
    if "total_exposed_perimeter" in fields:
        fields["exposed_perimeter_calculation_method"] = "TotalExposedPerimeter"
    elif fields.get("surfaces") and "exposed_perimeter_fraction" not in fields:
        fields["exposed_perimeter_calculation_method"] = "BySegment"
    else:
        fields["exposed_perimeter_calculation_method"] = "ExposedPerimeterFraction"
        fields.setdefault("exposed_perimeter_fraction", 1)


def _slat_angle(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The range of 0 to 180° became -90 to 90°."""
    if float(fields.get("slat_angle", 0)) >= 90:
        fields["slat_angle"] = 90 - float(fields["slat_angle"])


def _shading_by_zone(model: Model, kind: str, name: str, fields: Fields) -> None:
    """Windows named their shading control. Its successor serves one zone, and lists its windows."""
    zone_of = {upper(surface): each.get("zone_name") for _, surface, each in objects_of(model, _BASE_SURFACES)}
    windows = defaultdict(list)
    for _, window, each in objects_of(model, "FenestrationSurface:Detailed|Window|GlazedDoor"):
        if upper(each.get("shading_control_name")) == upper(name):
            zone = zone_of.get(upper(each.get("building_surface_name")))
            if zone is None:
                raise CannotConvert(f"its window '{window}' is not in a surface of any zone")
            windows[upper(zone)].append({"fenestration_surface_name": window})
    daylighting = {upper(each.get("zone_name")): other for other, each in model.all("Daylighting:Controls").items()}
    if "construction_with_shading_name" in fields:
        fields["construction_with_shading_name_"] = fields.pop("construction_with_shading_name")
    for zone, surfaces in windows.items():
        earlier = sum(each["zone_name"] == zone for each in model.all("WindowShadingControl").values())
        add_new(
            model,
            "WindowShadingControl",
            f"{name}-{zone}",
            zone_name=zone,
            shading_control_sequence_number=earlier + 1,
            daylighting_control_object_name=daylighting.get(zone),
            fenestration_surfaces=surfaces,
            **fields,
        )
    del model.objects[kind][name]


def _merge_diagnostics(model: Model, kind: str, name: str, fields: Fields) -> None:
    """A model could have several of these, with two keys each."""
    keys = [{"key": key} for key in take(fields, "key_.").values()]
    first = model.first(kind)
    first["diagnostics"] = first.get("diagnostics", []) + keys
    if fields is not first:
        del model.objects[kind][name]


def _internal_source(model: Model, kind: str, name: str, fields: Fields) -> None:
    """The layers became an ordinary construction, which the heat source names."""
    if model.find("Construction", name) is not None:
        raise CannotConvert("a Construction has the same name")
    model.add("Construction", name, **take(fields, r"outside_layer|layer_\d+"))
    fields["construction_name"] = name


def _air_boundary(model: Model, kind: str, name: str, fields: Fields) -> None:
    """Only one way of passing radiation remains. Another would change the model's results."""
    for method in take(fields, "solar_and_daylighting_method|radiant_exchange_method").values():
        if upper(method) not in ("", "GROUPEDZONES"):
            raise CannotConvert(f"9.5 dropped the method {method}, and has only GroupedZones")


CONVERSIONS = (
    Conversion("8.5-to-8.6", "Daylighting:Controls", _daylighting_points),
    Conversion("8.7-to-8.8", "SurfaceProperty:ExposedFoundationPerimeter", _perimeter_method),
    Conversion("8.7-to-8.8", "WindowMaterial:Blind:EquivalentLayer", _slat_angle),
    Conversion("8.9-to-9.0", "WindowProperty:ShadingControl", _shading_by_zone, "shading controls were split by zone"),
    Conversion("9.3-to-9.4", "Output:Diagnostics", _merge_diagnostics),
    Conversion("9.4-to-9.5", "Construction:InternalSource", _internal_source),
    Conversion("9.4-to-9.5", "Construction:AirBoundary", _air_boundary),
)
