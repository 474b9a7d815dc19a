"""What the stored readings say of past use and solar power."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from cozy.advisor import store
from cozy.advisor.context import Context
from cozy.advisor.readings import Channel, Readings, last_day
from cozy.advisor.results import DeviceUse, SolarHistory, UsageHistory
from cozy.advisor.store import EXPORT, METER, SOLAR
from cozy.advisor.timeline import DAY
from cozy.demand.plan import ROUND_HOURS, ROUNDS
from cozy.demand.program import Floats
from cozy.errors import InputError

USUAL_DAYS = 30
OTHER = "other"  # What the devices' own meters leave of the whole.

_WORTH_LISTING = 0.005


def usage_history(context: Context, first: date | None, last: date | None) -> UsageHistory:
    channels = [name for name in store.spans(context.db) if name not in (SOLAR, EXPORT)]
    readings = _readings(context, channels, first, last, "use")
    line, meter, whole = readings.line, readings.channels.get(METER), readings.whole_home()
    used = whole if meter else readings.all_devices()
    main = used or meter
    assert main
    prices, notes = context.tariff.prices(line) if context.known_home else (np.full(line.rounds, np.nan), ())
    gaps = (
        f"The readings of {name} cover {100 * each.covered.mean():.0f}% of that time, and so does its total."
        for name, each in readings.devices.items()
        if each.covered.mean() < 0.95 * main.covered.mean()
    )

    use_kw = pd.Series(readings.use_kw())
    by_day, by_hour = use_kw.groupby(line.wall_rounds // ROUNDS), use_kw.groupby(line.wall_rounds % ROUNDS // 2).mean()
    lowest_kw, daily_kwh = (each[by_day.count() >= ROUNDS - 2] for each in (by_day.min(), ROUND_HOURS * by_day.sum()))
    always_on_kw = lowest_kw.median() if len(lowest_kw) else None
    return UsageHistory(
        **_period(context, readings, main, [*notes, *readings.notes, *gaps]),
        used_kwh=used and used.kwh.sum(),
        bought_kwh=meter and meter.kwh.sum(),
        kwh_per_day=main.kwh.sum() / _days_covered(readings, main),
        cost=meter and _cost(meter, prices),
        dearest_hours_pct=_dearest_pct(readings, meter or main, prices),
        top_day=line.first + int(daily_kwh.idxmax()) * DAY if len(daily_kwh) > 1 else None,
        top_day_kwh=daily_kwh.max() if len(daily_kwh) > 1 else None,
        busiest_at=f"{by_hour.idxmax():02}:00" if by_hour.count() == 24 else None,
        always_on_kw=always_on_kw,
        always_on_kwh_per_year=always_on_kw and always_on_kw * 8760,
        devices=_device_uses(readings, used, prices),
    )


def solar_history(context: Context, first: date | None, last: date | None) -> SolarHistory:
    """A utility's meter sees only the export. That stands in where there are no readings of generation."""
    try:
        readings = _readings(context, [SOLAR], first, last, "solar generation")
    except InputError:
        if EXPORT not in store.spans(context.db):
            raise
        readings = _readings(context, [EXPORT], first, last, "solar generation or export")
    solar, export = readings.channels.get(SOLAR), readings.channels.get(EXPORT)
    main = solar or export
    assert main
    kwh = solar.kwh.sum() if solar else None
    by_day = np.bincount(readings.line.wall_rounds // ROUNDS, solar.kwh) if solar and solar.is_fine else None
    exported_kwh = export.kwh.sum() if export and export.is_alike(main) else None
    price = context.known_home.export_price_per_kwh if context.known_home else None
    return SolarHistory(
        **_period(context, readings, main, ()),
        kwh=kwh,
        kwh_per_day=kwh and kwh / _days_covered(readings, main),
        best_day=None if by_day is None else readings.line.first + int(by_day.argmax()) * DAY,
        best_day_kwh=None if by_day is None else by_day.max(),
        exported_kwh=exported_kwh,
        self_used_pct=100 * (1 - exported_kwh / kwh) if kwh and exported_kwh and kwh >= exported_kwh else None,
        export_credit=None if exported_kwh is None or price is None else exported_kwh * price,
    )


def _device_uses(readings: Readings, used: Channel | None, prices: Floats) -> list[DeviceUse]:
    """The largest first. There are shares only if the total holds all of every device's readings."""
    kwh = {name: float(channel.kwh.sum()) for name, channel in readings.devices.items()}
    total_kwh = float(used.kwh.sum()) if used else 0.0
    if used and any(each.kwh[used.covered == 0].sum() > 0.01 * each.kwh.sum() for each in readings.devices.values()):
        total_kwh = 0.0
    if kwh and OTHER not in kwh and (rest_kwh := total_kwh - sum(kwh.values())) > _WORTH_LISTING * total_kwh:
        kwh[OTHER] = rest_kwh
    return [
        DeviceUse(
            device=name,
            kwh=kwh[name],
            share_pct=100 * kwh[name] / total_kwh if total_kwh >= kwh[name] and total_kwh else None,
            cost=_cost(readings.devices[name], prices) if name in readings.devices else None,
        )
        for name in sorted(kwh, key=lambda name: -kwh[name])
    ]


def _readings(context: Context, channels: Sequence[str], first: date | None, last: date | None, what: str) -> Readings:
    """By default the latest USUAL_DAYS. A period is cut to the days that have readings."""
    spans = [span for name, span in store.spans(context.db).items() if name in channels]
    if not spans or not (latest := last_day(context, channels)):
        raise InputError(f"{context.db} has no readings of {what}. Add some with `cozy advise import FILE`.")
    earliest = min(start for start, _ in spans).tz_convert(context.zone).date()
    until = last or (context.today if first else latest)
    since = first or until - (USUAL_DAYS - 1) * DAY
    if since > until:
        raise InputError(f"The period starts on {since}, after it ends on {until}. Put the earlier day first.")
    if max(since, earliest) <= min(until, latest):
        readings = Readings(context, max(since, earliest), min(until, latest))
        if readings.channels.keys() & set(channels):
            return readings
    raise InputError(
        f"There are no readings of {what} from {since} to {until}; they run from {earliest} to {latest}. "
        "Ask about those days, or import more."
    )


def _period(context: Context, readings: Readings, main: Channel, notes: Sequence[str]) -> dict[str, Any]:
    line, notes = readings.line, list(notes)
    if (covered := main.covered.mean()) < 0.995:
        notes.append(f"The readings cover {100 * covered:.0f}% of that time, and the totals leave out the rest.")
    if not main.is_fine:
        notes.append("Some readings span more than an hour. They are taken to accrue evenly.")
    notes += (
        f"{each.name} was read as {each.timezone} time, but the home is in {context.zone}. "
        "If that is wrong, import it into a new database with --timezone."
        for each in context.sources
        if each.timezone_assumed and each.timezone != str(context.zone)
    )
    return {
        "first_day": line.first,
        "last_day": line.last,
        "days": (line.last - line.first).days + 1,
        "covered_pct": 100 * covered,
        "currency": context.tariff.currency if context.known_home else "",
        "notes": notes,
    }


def _days_covered(readings: Readings, channel: Channel) -> float:
    return float(channel.covered.mean()) * ((readings.line.last - readings.line.first).days + 1)


def _cost(channel: Channel, prices: Floats) -> float | None:
    """None where a price is missing, or where it matters when the energy was used and that is not known."""
    met = prices[channel.covered > 0]
    is_known = not np.isnan(met).any() and (channel.is_fine or np.ptp(met) < 1e-9)
    return float(channel.kwh[channel.covered > 0] @ met) if is_known else None


def _dearest_pct(readings: Readings, channel: Channel, prices: Floats) -> float | None:
    by_day = pd.Series(prices).groupby(readings.line.wall_rounds // ROUNDS)
    is_dear = prices > (by_day.transform("min") + by_day.transform("max")).to_numpy() / 2 + 1e-9
    is_known = channel.is_fine and is_dear.any() and not np.isnan(prices).any() and channel.kwh.sum()
    return float(100 * channel.kwh[is_dear].sum() / channel.kwh.sum()) if is_known else None
