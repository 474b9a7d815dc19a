"""What a command is to run: every home in every region, under each method and seed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby, product
from pathlib import Path

from cozy.base.errors import InputError, suggest
from cozy.demand.contract import Event
from cozy.demand.methods import OFFLINE
from cozy.demand.run import DEMAND, consent_facts
from cozy.demand.scenario import PROGRAMMES, DemandScenario, daily_events, day_of, load_setting, read_events
from cozy.home.devices import DAY
from cozy.home.household import Household, load_household, reference_households
from cozy.home.regions import Region, load_region, local_clock, reference_regions
from cozy.scenario import Scenario
from cozy.scenario.documents import validate
from cozy.scenario.period import resolve_clock
from cozy.scenario.settings import Energy
from cozy.study.matrix import combine, load_strategies, refuse_too_many
from cozy.study.runner import Study

FIRST_DAY, USUAL_DAYS = date(2025, 6, 1), 7
_JUNE_AND_JULY_DAYS = 61


@dataclass(frozen=True)
class Choices:
    """A command's flags. One that is empty or None was not given."""

    homes: Sequence[str] = ()
    regions: Sequence[str] = ()
    weather: Path | None = None
    prices: Path | None = None
    events: Path | None = None
    start: str | None = None
    days: int | None = None
    consent: str = "formula"
    holds_out: bool = False  # The capacity study: the first month is the pool, and `days` counts in each month.
    programme: str | None = None  # Built-in events, in place of a file. The evening's by default.


def plan_study(choices: Choices, methods: Sequence[str], seeds: Sequence[int]) -> Study:
    """Every run of a command, with its input checked."""
    loaded = load_strategies(methods or OFFLINE, DEMAND)
    by_folder = {f"{_safe(each.region)}/{_safe(each.home)}": each for each in demand_scenarios(choices)}
    refuse_too_many(len(by_folder), list(loaded), seeds)
    return Study(combine(by_folder, loaded, seeds, seed_folders=len(seeds) > 1, kind=DEMAND))


def demand_scenarios(choices: Choices) -> list[DemandScenario]:
    """A checked scenario for each region and home."""
    households = {
        path: load_household(path) for path in _files(_first_homes(choices.homes), reference_households(), "home")
    }
    facts, scenarios = consent_facts(choices.consent), []
    for (name, region), (path, household) in product(_regions(choices).items(), households.items()):
        start, days, events, held_out_from = _period(choices, household, region)
        scenario = DemandScenario(
            name=household.name,
            description=region.description,
            building=household.building,
            occupants=path,
            city=region.city,
            weather=region.weather,
            timezone=region.timezone,
            date_order=region.date_order,
            energy=region.energy,
            start=start.isoformat(),
            days=days,
            home=household.name,
            region=name,
            events=events,
            held_out_from=held_out_from,
            consent=choices.consent,
            consent_facts=facts,
        )
        scenarios.append(scenario)
        load_setting(scenario)
    return scenarios


def _first_homes(homes: Sequence[str]) -> Sequence[str]:
    """A lone number means that many of the reference homes."""
    known = list(reference_households())
    if len(homes) != 1 or not homes[0].isdecimal():
        return homes
    if not 1 <= int(homes[0]) <= len(known):
        raise InputError(f"--homes is {homes[0]}, but there are {len(known)} reference homes. Give 1 to {len(known)}.")
    return known[: int(homes[0])]


def _files(wanted: Sequence[str], known: Mapping[str, Path], noun: str) -> list[Path]:
    """The files of some homes or regions. Results are named after them, so their names must differ."""
    found: dict[str, Path] = {}
    for each in wanted or known:
        path = (known.get(each.lower()) or Path(each).expanduser()).resolve()
        if not path.suffix and not path.is_file():
            raise InputError(f"Unknown {noun} '{each}'. {suggest(each, known)} Or give a TOML file.")
        if (other := found.setdefault(_safe(path.stem).casefold(), path)) != path:
            raise InputError(f"{other} and {path} would both be the {noun} '{path.stem}'. Rename one.")
    return list(found.values())


def _regions(choices: Choices) -> dict[str, Region]:
    """--weather and --prices replace that part of each region, and join its name."""
    weather, prices = (path and path.expanduser().resolve() for path in (choices.weather, choices.prices))
    own = [path.name.partition(".")[0] for path in (weather, prices) if path]
    if weather and prices:
        if choices.regions:
            raise InputError("--weather and --prices leave nothing of --regions. Leave that out.")
        return {"+".join(own): Region(weather=weather, energy=Energy(price_file=prices))}
    changes = {"city": None, "weather": weather} if weather else {"energy": Energy(price_file=prices)} if prices else {}
    return {
        "+".join([path.stem, *own]): load_region(path).model_copy(update=changes | ({"description": ""} if own else {}))
        for path in _files(choices.regions, reference_regions(), "region")
    }


def _period(choices: Choices, household: Household, region: Region) -> tuple[date, int, tuple[Event, ...], date | None]:
    """The first day, the number of days, their events, and the first day that is held out."""
    usual = FIRST_DAY, FIRST_DAY + (USUAL_DAYS - 1) * DAY
    programme = _programme(choices)
    listed: tuple[Event, ...] = ()
    if choices.events:
        place = Scenario(city=region.city, weather=region.weather, timezone=region.timezone)
        listed = read_events(choices.events, local_clock(place, FIRST_DAY)[0], region.date_order)

    def day(event: Event) -> date:
        return day_of(event, household.home.day_starts).date()

    if choices.holds_out:
        listed = listed or daily_events((FIRST_DAY + index * DAY for index in range(_JUNE_AND_JULY_DAYS)), programme)
        months = [list(group)[: choices.days] for _, group in groupby(listed, key=lambda event: f"{day(event):%Y-%m}")]
        if len(months) < 2:
            raise InputError(
                f"{choices.events}: its first month is the pool, and no event is left to hold out. Add some."
            )
        events = tuple(event for month in months for event in month)
        return day(events[0]), (day(events[-1]) - day(events[0])).days + 1, events, day(months[1][0])

    first, last = (day(listed[0]), day(listed[-1])) if listed else usual
    asked = validate(
        Scenario, {"start": choices.start, "days": 1 if choices.days is None else choices.days}, "--start and --days"
    )
    start = resolve_clock(asked, (first, last)).start if choices.start else first
    days = choices.days or ((last - start).days + 1 if listed else USUAL_DAYS)
    dates = [start + index * DAY for index in range(days)]
    listed = listed or daily_events([start - DAY, *dates, start + days * DAY], programme)
    events = tuple(event for event in listed if day(event) in dates)
    if not events:
        raise InputError(f"{choices.events} has no event in the period from {start}. Change --start or --days.")
    return start, days, events, None


def _programme(choices: Choices) -> str:
    if choices.programme and choices.events:
        raise InputError("--programme and --events are both given. Keep one.")
    name = (choices.programme or "evening").lower()
    if name not in PROGRAMMES:
        raise InputError(f"Unknown programme '{choices.programme}'. {suggest(name, PROGRAMMES)}")
    return name


def _safe(name: str) -> str:
    return re.sub(r"[^\w+-]", "_", name)
