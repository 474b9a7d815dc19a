"""The scores so far beside the shadow's, as data and as Markdown."""

from collections.abc import Callable, Iterator

from cozy.console.pair import Pair
from cozy.console.results import result_of
from cozy.console.views import Report, Scores
from cozy.report.formats import in_markdown
from cozy.scoring.record import with_name
from cozy.scoring.result import Result
from cozy.study.scores import SCORES


def prepare(pair: Pair) -> Callable[[], Report]:
    """Takes this moment's state. What it returns does the scoring, which is slow for a long run, in any thread."""
    building, shadow, steered = pair.building, pair.shadow, bool(pair.steering.rounds)
    ours, theirs = pair.steering.mark(result_of(building)), result_of(shadow)
    in_step, clock, rounds = shadow.rounds == building.rounds, building.world.clock, building.rounds
    losers, commands = pair.tally.losers(), pair.journal.order_count
    banded = [result.strategy for result, lane in ((ours, building), (theirs, shadow)) if lane.record.gave_bands]
    return lambda: Report(
        ours.strategy,
        theirs.strategy,
        clock.time(0),
        clock.clock_time(0),
        clock.time(rounds),
        clock.clock_time(rounds),
        steered,
        ours.kpis,
        theirs.kpis if in_step else None,
        difference(ours.kpis, theirs.kpis) if in_step else None,
        str(ours.manifest["rates"].get("currency") or ""),
        losers,
        commands,
        list(dict.fromkeys([*ours.notes, *theirs.notes, *_caveats(ours, banded)])),
    )


def _caveats(ours: Result, banded: list[str]) -> Iterator[str]:
    yield from (f"{strategy} gives bands, not verdicts, so its ITC is not comparable." for strategy in banded)
    for name, source in (("Cost", "prices"), ("CO2e", "carbon")):
        if ours.manifest["rates"].get(source) == "example":
            yield f"{name} is by example rates, not a utility's."


def difference(ours: Scores, theirs: Scores) -> Scores:
    return {
        key: None if value is None or (other := theirs.get(key)) is None else value - other
        for key, value in ours.items()
    }


def as_markdown(report: Report) -> str:
    lines = [
        f"# {in_markdown(report.strategy)} against {in_markdown(report.baseline)}",
        "",
        f"From {report.start_clock_time:%Y-%m-%d %H:%M} to {report.until_clock_time:%Y-%m-%d %H:%M}, by the "
        "building's clocks. The baseline runs in a second simulation with the same weather and people, so each "
        "difference is measured.",
        "",
        f"| Score | {in_markdown(report.strategy)} | {in_markdown(report.baseline)} | Difference |",
        "| --- | ---: | ---: | ---: |",
    ]
    for key, (name, unit, decimals) in SCORES.items():
        if key in report.scores:
            unit = in_markdown(report.currency) if key == "cost" else unit
            decimals = max(decimals, 2) if key.endswith(("_kwh", "_kg", "cost")) else decimals  # A run may be an hour.
            cells = (
                "–" if (value := (scores or {}).get(key)) is None else f"{value:{sign}z,.{decimals}f}"
                for scores, sign in ((report.scores, ""), (report.baseline_scores, ""), (report.difference, "+"))
            )
            lines.append(f"| {name}{f' ({unit})' if unit else ''} | {' | '.join(cells)} |")
    if report.losing_out:
        lines += ["", "## Who is losing out", "", "| Person | Too cold (%) | Too warm (%) | Hours present |"]
        lines.append("| --- | ---: | ---: | ---: |")
        for each in report.losing_out:
            who = in_markdown(with_name(each.person, each.name))
            lines.append(f"| {who} | {each.too_cold_pct:.0f} | {each.too_warm_pct:.0f} | {each.hours:g} |")
    if report.notes:
        lines += ["", "## Notes", "", *(f"- {in_markdown(note)}" for note in report.notes)]
    return "\n".join(lines) + "\n"
