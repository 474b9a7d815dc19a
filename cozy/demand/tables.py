"""The tables of demand response, for the terminal, the page and export."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cozy.demand.pooling import Pool, Pooled
from cozy.study.report.formats import Cell, Column, Table

Named = Sequence[tuple[str, Pool]]  # Each pool with the name of its case, or with nothing.

_CONSENT = [
    Column("Events", decimals=0),
    Column("Acceptance", "%", 1, interval=True),
    Column("Accuracy if accepted", "%", 1, interval=True),
    Column("Accurate coverage", "%", 1, interval=True),
    Column("Invalid plans", decimals=0),
]
_METER = [
    Column("Delivered", "kWh an event", 2),
    Column("If accepted", "kWh an event", 2),
    Column("Rebound", "kWh an event", 2),
    Column("Cost", "a day", 2),
    Column("Currency", is_unit=True),
    Column("Discomfort", "points", 3),
    Column("Satisfaction", "1 to 5", 2),
    Column("Services met", "%", 1),
]
_INTERVALS = "In brackets, Wilson's 95% interval. It takes events as independent, which one home's are not quite."
_NO_POOL = "A run's first accepted event has no report, and counts as a miss. The capacity study gives each a pool."
_ASSUMED = "The weights of consent and satisfaction are assumptions. An ordinary day's satisfaction is 3."


def headline_tables(pooled: Pooled) -> list[Table]:
    several = len(pooled.groups) > 1
    named = [(group.name * several, each) for group in pooled.groups for each in group.pools]
    consent, meter = _tables(named, "", "")
    lacks_pool = not all(group.holds_out for group in pooled.groups)
    return [replace(consent, notes=[_INTERVALS, *[_NO_POOL] * lacks_pool]), replace(meter, notes=[_ASSUMED])]


def tables_by(pooled: Pooled, key: str) -> Iterator[Table]:
    """By `home` or by `region`."""
    named = []
    for group in pooled.groups:
        parts = [part for each in group.pools for part in each.by(lambda run: str(run[key])).items()]
        suffix = f": {group.name}" * (len(pooled.groups) > 1)
        named += [(value + suffix, part) for value, part in sorted(parts, key=lambda pair: pair[0])]
    yield from _tables(named, f"-by-{key}", f", by {key}")


def _tables(named: Named, suffix: str, words: str) -> tuple[Table, Table]:
    who = [Column("Case"), Column("Method")]
    return (
        Table(
            f"demand-consent{suffix}",
            f"Consent and capacity reports{words}",
            [*who, *_CONSENT],
            [[name, each.title, *_consent(each)] for name, each in named],
        ),
        Table(
            f"demand-meter{suffix}",
            f"At the meter and in the home{words}",
            [*who, *_METER],
            [[name, each.title, *_meter(each)] for name, each in named],
        ),
    )


def _consent(pool: Pool) -> list[Cell]:
    percents = map(pool.percent, ("acceptance", "accuracy_given_acceptance", "accurate_coverage"))
    return [pool.total("events"), *percents, pool.total("invalid_plans")]


def _meter(pool: Pool) -> list[Cell]:
    return [
        pool.each("delivered_kwh", "events"),
        pool.each("delivered_kwh", "accepted"),
        pool.each("rebound_kwh", "events"),
        None if pool.currency is None else pool.each("cost", "days"),
        pool.currency,
        *map(pool.mean, ("discomfort", "satisfaction", "services_met_pct")),
    ]
