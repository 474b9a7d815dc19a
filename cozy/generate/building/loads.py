"""What is in each room: people, lights, equipment and furniture."""

from cozy.building.energyplus.model import Model
from cozy.building.energyplus.zones import PEOPLE_TARGET
from cozy.generate.building.plan import Room
from cozy.generate.building.schedules import add_constant, add_week
from cozy.generate.building.uses import USES, Day

_NONE: Day = {24: 0}
_FULL_BY_DAY: Day = {8: 0, 20: 1, 24: 0}


def add_loads(model: Model, room: Room) -> None:
    use, place = USES[room.use], {PEOPLE_TARGET: room.name}
    regime = use.regime
    model.add(
        "People",
        f"{room.name} people",
        **place,
        number_of_people_schedule_name=add_week(
            model, f"People in {room.use}", use.presence, winter=_NONE, summer=_FULL_BY_DAY
        ),
        number_of_people=room.people,
        fraction_radiant=0.3,
        activity_level_schedule_name=add_constant(model, f"Activity in {room.use}", use.activity_w),
    )
    for kind, label, week, w_per_m2, fractions in (
        ("Lights", "lights", regime.lights, use.lights_w_per_m2, {"fraction_radiant": 0.4, "fraction_visible": 0.2}),
        ("ElectricEquipment", "equipment", regime.equipment, use.equipment_w_per_m2, {"fraction_radiant": 0.3}),
    ):
        if w_per_m2:
            model.add(
                kind,
                f"{room.name} {label}",
                **place,
                schedule_name=add_week(model, f"{regime.name} {label}", week, winter=_NONE, summer=week.weekday),
                design_level_calculation_method="Watts/Area",
                watts_per_floor_area=w_per_m2,
                **fractions,
            )
    model.add(
        "InternalMass",
        f"{room.name} furniture",
        construction_name="furniture",
        zone_or_zonelist_name=room.name,
        surface_area=round(room.area_m2, 2),
    )
