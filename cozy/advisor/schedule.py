"""The best hours for devices or the battery on one day, beside the usual ones."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from cozy.advisor.context import Context
from cozy.advisor.home import BATTERY, EV, Home
from cozy.advisor.jobs import Jobs, Wishes, jobs_of, with_partners
from cozy.advisor.outlooks import series_of, span_of
from cozy.advisor.planner import Dispatch, Goal, Supply, dispatch, schedule
from cozy.advisor.readings import background
from cozy.advisor.results import BatteryPlan, DevicePlan, Run, Schedule
from cozy.advisor.solar import solar_kw
from cozy.advisor.timeline import DAY, Timeline, stretches
from cozy.base.errors import InputError, listing, suggest
from cozy.home.devices import ROUND_HOURS, Floats

RECENT_DAYS = 28
WITH_BATTERY = "The battery is taken to run at its best, in the plan and on the usual day alike."

_NOTHING_KW = 0.01


class Supplied(NamedTuple):
    supply: Supply
    notes: list[str]


def supply_of(
    context: Context, home: Home, line: Timeline, *, typical: bool = False, needed: int | None = None
) -> Supplied:
    """`home` may be the context's with other panels or another battery."""
    prices, power_kw, notes = context.tariff.all_prices(line, needed), np.zeros(line.rounds), []
    if home.pv:
        outlook = context.sky.typical(line) if typical else context.sky.outlook(line)
        power_kw, notes = solar_kw(home.pv, context.sky, line, outlook), [outlook.note]
    elif context.has_unlisted_panels:
        notes = [f"The readings show solar power, but {context.home_file.name} has no [pv], so this leaves it out."]
    carbon_kg = context.tariff.carbon(line).per_kwh
    supply = Supply(prices.per_kwh, home.export_price_per_kwh, carbon_kg, power_kw, home.battery, home.limit_kw)
    return Supplied(supply, [*notes, *prices.notes])


def usual_and_best(jobs: Jobs, supply: Supply, other_kw: Floats, goal: Goal) -> tuple[Dispatch, Dispatch]:
    if (best := schedule(jobs.program(), supply, other_kw, goal)) is None:
        raise InputError(
            f"No schedule fits {listing(jobs.windows)} into their hours, in order and within the home's limit_kw. "
            "Allow more time or power."
        )
    return dispatch(supply, other_kw + sum(jobs.usual_kw.values()), goal), best


def check_devices(context: Context, names: Sequence[str]) -> None:
    home = context.home
    known = [*home.movable, *[BATTERY] * bool(home.battery)]
    if unknown := next((name for name in names if name not in known), None):
        table = unknown if unknown in (EV, BATTERY) else f"appliances.{unknown}"
        raise InputError(f"{context.home_file} has no '{unknown}'. Add [{table}]. {suggest(unknown, known)}")
    if not names:
        raise InputError(f"{context.home_file} has no device to schedule. Add [ev] or [appliances.NAME].")


def best_schedule(
    context: Context, names: Sequence[str], day: date, goal: Goal, wishes: Wishes, run_hours: float | None = None
) -> Schedule:
    check_devices(context, names)
    home, line, moved = context.home, context.whole(day), with_partners(context.home, names)
    if run_hours:
        if len(names) > 1 or names[0] not in home.appliances:
            raise InputError("run_hours is the length of one appliance's run. Name just that appliance.")
        appliance = home.appliances[names[0]].model_copy(update={"hours": run_hours})
        home = home.model_copy(update={"appliances": home.appliances | {names[0]: appliance}})
    if not moved and (wishes.earliest or wishes.finish_by or wishes.avoid or wishes.start_at):
        raise InputError("The battery is planned for a whole day. Leave the hours out.")
    if wishes.start_at and (wishes.earliest or wishes.finish_by):
        raise InputError("start_at fixes the hours. Leave out earliest and finish_by.")
    context.tariff.all_prices(line)
    wide = Timeline(context.zone, day, day + 2 * DAY)
    priced = int(np.isnan([*context.tariff.prices(wide).per_kwh, np.nan]).argmax())
    jobs = jobs_of(home, moved, day, replace(wishes, not_before=context.now, priced_rounds=priced)) if moved else None
    line = jobs.line if jobs else line
    (supply, notes), other = supply_of(context, home, line), background(context, moved, RECENT_DAYS)
    notes += [f"The prices end at {line.time(priced):%H:%M on %A}, and so does the plan."] * (priced == line.rounds)
    if goal == "carbon":
        if np.isnan(supply.carbon_kg_per_kwh).any():
            raise InputError(f"The carbon intensity on {day} is not known. Give a carbon_file under [energy].")
        notes += context.tariff.carbon(line).notes
    notes += [other.note] * bool(home.pv or home.battery or home.limit_kw) + [WITH_BATTERY] * bool(
        jobs and home.battery
    )

    other_kw = other.on(line)
    if jobs:
        neither, (usual, best) = dispatch(supply, other_kw, goal), usual_and_best(jobs, supply, other_kw, goal)
    else:
        neither = usual = dispatch(replace(supply, battery=None), other_kw)
        best = dispatch(supply, other_kw, goal)
    without_bill, saved_kg = neither.bill if jobs else 0.0, usual.carbon_kg - best.carbon_kg
    return Schedule(
        day=day,
        goal=goal,
        currency=context.tariff.currency,
        devices=[_plan(jobs, name, best) for name in moved if jobs],
        battery=BatteryPlan(charges=_runs(line, best.battery_kw), discharges=_runs(line, -best.battery_kw))
        if BATTERY in names
        else None,
        cost=best.bill - without_bill,
        usual_cost=usual.bill - without_bill,
        saving=usual.bill - best.bill,
        carbon_saved_kg=saved_kg if goal == "carbon" else None,
        from_solar_kwh=max(neither.sold_kwh - best.sold_kwh, 0),
        notes=notes,
        series=series_of(
            line,
            price_per_kwh=supply.price_per_kwh,
            **{"solar_kw": supply.solar_kw} if home.pv else {},
            other_kw=other_kw,
            **{f"{name}_kw": best.devices_kw[name] for name in moved},
            **{"battery_kw": best.battery_kw} if home.battery else {},
            **{"usual_devices_kw": np.sum(list(jobs.usual_kw.values()), axis=0)} if jobs else {},
            meter_kw=best.net_kw,
            usual_meter_kw=usual.net_kw,
        ),
    )


def _plan(jobs: Jobs, name: str, best: Dispatch) -> DevicePlan:
    line, window, power_kw, usual_kw = jobs.line, jobs.windows[name], best.devices_kw[name], jobs.usual_kw[name]
    is_away = jobs.is_away & np.isin(np.arange(line.rounds), window) & (name == EV)
    return DevicePlan(
        device=name,
        kwh=ROUND_HOURS * power_kw.sum(),
        runs=_runs(line, power_kw),
        price_per_kwh=np.average(best.supply.price_per_kwh, weights=power_kw),
        usual_price_per_kwh=np.average(best.supply.price_per_kwh, weights=usual_kw),
        usual_start=line.time(int(np.flatnonzero(usual_kw)[0])),
        deadline=line.time(window.stop),
        away=[span_of(line, rounds) for away, rounds in stretches(is_away) if away],
    )


def _runs(line: Timeline, power_kw: Floats) -> list[Run]:
    return [
        Run(**dict(span_of(line, rounds)), kwh=ROUND_HOURS * kw.sum(), least_kw=kw.min(), most_kw=kw.max())
        for is_on, rounds in stretches(power_kw > _NOTHING_KW)
        if is_on
        for kw in [power_kw[rounds]]
    ]
