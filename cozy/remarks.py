"""Notes that tell a user how far a run's numbers can be trusted."""

from collections.abc import Iterator
from math import isnan

from cozy.building.protocol import Building, Description
from cozy.errors import listing
from cozy.scoring.comfort import unmet_hours
from cozy.scoring.energy import unvalued_fuels
from cozy.scoring.record import Record, mostly_fell_back
from cozy.world import World

ASSUMED_OUTDOOR_C = 15.0

_WORRYING_UNMET_SHARE = 0.25


def before_the_run(world: World, building: Building) -> Iterator[str]:
    yield from (*world.notes, *building.notes)
    if not building.meters:
        yield "The building meters no purchased HVAC energy, so its energy scores are null."
    elif not all(meter.fuel for meter in building.meters):
        counted = " and ".join(meter.end_use for meter in building.meters)
        yield f"Energy is what the FMU's own variables give for {counted}, and nothing else."
    if world.scenario.energy.counted == "active":
        yield "Energy is counted only in active rounds, and only for the season's side."
    if not world.blueprint.description.weather and isnan(building.reading.outdoor_c):
        yield f"The FMU reports no outdoor temperature, so people dress for {ASSUMED_OUTDOOR_C:g} °C."


def after_the_run(label: str, record: Record, description: Description, building: Building) -> Iterator[str]:
    if description.release_note and record.released[:, [zone.controlled for zone in description.zones]].any():
        yield f"{label}: {description.release_note}"
    yield from (f"EnergyPlus reported a severe error but went on: {text}" for text in building.complaints)
    occupied_hours = (record.head_count > 0).sum() * record.clock.round_hours
    if occupied_hours and (missed := unmet_hours(record) / occupied_hours) > _WORRYING_UNMET_SHARE:
        yield (
            f"{label}: zones were over 1 K outside their band in {missed:.0%} of occupied hours, so the scores "
            "say as much about the plant as about the strategy. `cozy check -b` tests the building."
        )
    yield from unvalued_fuels(record)
    dimmed = record.lighting.min(axis=0, initial=1) < 1
    if deaf := [zone.name for zone, asked in zip(description.zones, dimmed) if asked and not zone.dimmable]:
        yield (
            f"Dimming does not act in full in {listing(deaf, 5)}. cozy cannot dim an FMU's lights, "
            "and a model's own programs overrule it."
        )
    if mostly_fell_back(record.fallbacks, len(record.decisions)):
        yield (
            f"{label} fell back in {record.fallbacks:,} of {len(record.decisions):,} decisions, "
            "so these are mostly its fallback's scores."
        )
    if record.rounds < record.clock.rounds:
        yield f"Only {record.rounds:,} of the period's {record.clock.rounds:,} rounds are scored."
