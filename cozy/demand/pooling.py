"""Finished runs, pooled over homes, regions and seeds. Those of other events, consent or revision stay apart."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from cozy.demand.methods import BUILT_IN
from cozy.demand.proportions import wilson
from cozy.demand.scores import shares
from cozy.errors import counted, listing
from cozy.scoring.revisions import REVISION, revision_of
from cozy.study.cases import finished_at, natural
from cozy.study.comparison import Case, Comparison, Entry, Row, compare
from cozy.study.statistics import Level

_PROTOCOL = ("consent", "consent_facts", "events", "held_out_from")


@dataclass(frozen=True)
class Pool:
    """Some runs of one method."""

    method: str
    runs: Sequence[Entry]

    @property
    def title(self) -> str:
        """The name to show. It says so where a stand-in mostly decided."""
        return Row(self.method, dict(enumerate(self.runs))).title

    @property
    def currency(self) -> str | None:
        """None where money cannot be added up. Regions that name no currency may not share one."""
        found = {run["manifest"]["rates"].get("currency") or ("", run["region"]) for run in self.runs}
        return None if len(found) > 1 else str(self.runs[0]["manifest"]["rates"].get("currency") or "")

    def total(self, score: str) -> float:
        return float(sum(run["kpis"][score] for run in self.runs))

    def each(self, score: str, count: str) -> float | None:
        """A total over a count of events or days."""
        return self.total(score) / self.total(count) if self.total(count) else None

    def mean(self, score: str) -> float | None:
        """Over the runs that have the score, so that each home counts alike."""
        return fmean(known) if (known := [x for run in self.runs if (x := run["kpis"][score]) is not None]) else None

    def percent(self, share: str) -> Level | None:
        counts = {name: round(self.total(name)) for name in ("events", "accepted", "accurate")}
        successes, trials = shares(**counts)[share]
        interval = wilson(successes, trials)
        return Level(100 * successes / trials, 100 * interval[0], 100 * interval[1]) if interval else None

    def by(self, key: Callable[[Entry], str]) -> dict[str, "Pool"]:
        values = sorted({key(run) for run in self.runs}, key=natural)
        return {value: Pool(self.method, [run for run in self.runs if key(run) == value]) for value in values}


@dataclass(frozen=True)
class Group:
    """The methods under one protocol."""

    name: str
    holds_out: bool
    pools: Sequence[Pool]


@dataclass(frozen=True)
class Pooled:
    groups: Sequence[Group]
    comparison: Comparison
    warnings: Sequence[str]


def pool(entries: Sequence[Entry]) -> Pooled:
    comparison = compare(entries, paired=False)
    warnings = list(comparison.warnings)
    protocols: dict[str, dict[tuple[str, str], list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in comparison.cases:
        settings = case.manifest["settings"]
        protocol = json.dumps([case.revision, *(settings.get(key) for key in _PROTOCOL)], sort_keys=True)
        protocols[protocol][settings["home"], settings["region"]].append(case)

    groups: list[Group] = []
    for by_place in protocols.values():
        runs: dict[str, list[Entry]] = defaultdict(list)
        for (home, region), cases in by_place.items():
            if len(cases) > 1:
                warnings.append(f"{home} in {region} was run with different inputs. Only the latest ones are pooled.")
            for row in max(cases, key=_last_finished).rows:
                runs[row.strategy] += row.runs.values()
        pools = [Pool(method, runs[method]) for method in sorted(runs, key=_usual_order)]
        manifest = pools[0].runs[0]["manifest"]
        settings = manifest["settings"]
        name = _name(settings)
        if revision_of(manifest) != REVISION:
            name += f", revision {revision_of(manifest)}"
        name += f" ({len(groups) + 1})" * any(group.name == name for group in groups)
        groups.append(Group(name, bool(settings["held_out_from"]), pools))
        warnings += _about_coverage(pools)
    return Pooled(groups, comparison, list(dict.fromkeys(warnings)))


def _last_finished(case: Case) -> str:
    return max(finished_at(run) for row in case.rows for run in row.runs.values())


def _usual_order(method: str) -> tuple[int, list[tuple[str, float]]]:
    name = method.replace(" ", "@").partition("@")[0]
    return [*BUILT_IN, name].index(name), natural(method)


def _name(settings: Mapping[str, object]) -> str:
    events, facts = settings["events"], settings["consent_facts"]
    assert isinstance(events, list) and isinstance(facts, dict)
    held_out = f", held out from {settings['held_out_from']}" if settings["held_out_from"] else ""
    model = f" ({facts['model']})" if facts.get("model") else ""
    first = events[0]["start"][:10]
    return f"{counted(len(events), 'event')} from {first}{held_out}, consent: {settings['consent']}{model}"


def _about_coverage(pools: Sequence[Pool]) -> Iterator[str]:
    met = {each.method: {(run["home"], run["region"], run["seed"]) for run in each.runs} for each in pools}
    if lacking := [method for method, places in met.items() if places != set().union(*met.values())]:
        yield f"{listing(lacking)} did not run in every home, region and seed, so the pooled scores are not alike."
