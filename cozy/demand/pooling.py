"""Finished runs, pooled over homes, regions and seeds. Those of another protocol, events or consent stay apart."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cozy.base.errors import counted, listing
from cozy.demand.intervals import Totals, in_percent, ratio_of, share_of
from cozy.demand.methods import BUILT_IN
from cozy.demand.scenario import PROTOCOL
from cozy.demand.scores import SHARES
from cozy.scoring.revisions import REVISION, revision_of
from cozy.study.cases import Entry, finished_at, natural, without_folders
from cozy.study.comparison import Case, Comparison, Row, compare
from cozy.study.statistics import Estimate

_OF_A_GROUP = ("protocol", "consent", "consent_facts", "events", "held_out_from")
_ABOUT_PROTOCOL_1 = (
    "Some runs are of protocol 1, in which every day is the same, nobody sleeps and the twins ignore their members' "
    "wishes. They are kept apart: repeat them to compare them with the others."
)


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

    def totals(self, score: str, count: str | None) -> Totals:
        """A home's regions are added up. Without a `count`, the runs that have the score count alike."""
        totals: dict[tuple[str, int], tuple[float, float]] = {}
        for run in self.runs:
            key, kpis = (run["home"], run["seed"]), run["kpis"]
            summed, number = totals.get(key, (0.0, 0.0))
            if kpis.get(score) is not None:
                summed, number = summed + kpis[score], number + (kpis[count] if count else 1)
            totals[key] = summed, number
        return totals

    def each(self, score: str, count: str | None = None) -> Estimate | None:
        """A total over a count of events or days; or else the mean over runs."""
        return ratio_of(self.totals(score, count))

    def percent(self, share: str) -> Estimate | None:
        return in_percent(share_of(self.totals(*SHARES[share])))

    def met_by(self, other: "Pool") -> "Pool":
        """The runs whose home, region and seed the other method ran too."""
        places = set(map(_place, other.runs))
        return Pool(self.method, [run for run in self.runs if _place(run) in places])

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
        protocol = json.dumps([case.revision, *(settings.get(key) for key in _OF_A_GROUP)], sort_keys=True)
        protocols[protocol][settings["home"], settings["region"]].append(case)

    manifests = [next(iter(by_place.values()))[0].manifest for by_place in protocols.values()]
    if len({manifest["settings"].get("protocol") for manifest in manifests}) > 1:
        warnings.append(_ABOUT_PROTOCOL_1)
    groups: list[Group] = []
    for by_place, manifest, name in zip(protocols.values(), manifests, _names(manifests)):
        runs: dict[str, list[Entry]] = defaultdict(list)
        for (home, region), cases in by_place.items():
            if len(cases) > 1:
                warnings.append(f"{home} in {region} was run with different inputs. Only the latest ones are pooled.")
            for row in max(cases, key=_last_finished).rows:
                runs[row.strategy] += row.runs.values()
        pools = [Pool(method, runs[method]) for method in sorted(runs, key=_usual_order)]
        groups.append(Group(name, bool(manifest["settings"]["held_out_from"]), pools))
        warnings += _about_coverage(pools)
    return Pooled(groups, comparison, list(dict.fromkeys(warnings)))


def _last_finished(case: Case) -> str:
    return max(finished_at(run) for row in case.rows for run in row.runs.values())


def _usual_order(method: str) -> tuple[int, list[tuple[str, float]]]:
    name = method.replace(" ", "@").partition("@")[0]
    return [*BUILT_IN, name].index(name), natural(method)


def _place(run: Entry) -> tuple[str, str, int]:
    return run["home"], run["region"], run["seed"]


def _names(manifests: Sequence[Mapping[str, Any]]) -> list[str]:
    """Protocols that would share a name each add their first event that the namesakes do not all have."""
    plain = list(map(_name, manifests))
    events = [[f"{each['start'][:10]} {_hours(each)}" for each in one["settings"]["events"]] for one in manifests]
    names = []
    for name, own in zip(plain, events):
        shared = set.intersection(*(set(theirs) for other, theirs in zip(plain, events) if other == name))
        names.append(next((f"{name}, with {event}" for event in own if event not in shared), name))
    uses = Counter(names)
    return [f"{name} ({number})" if uses[name] > 1 else name for number, name in enumerate(names, start=1)]


def _name(manifest: Mapping[str, Any]) -> str:
    settings = manifest["settings"]
    events, model = settings["events"], settings["consent_facts"].get("model")
    hours = listing(sorted(set(map(_hours, events))), 3)
    parts = [f"{counted(len(events), 'event')} at {hours} from {events[0]['start'][:10]}"]
    if settings["held_out_from"]:
        parts.append(f"held out from {settings['held_out_from']}")
    parts.append(f"consent: {settings['consent']}" + (f" ({without_folders(model)})" if model else ""))
    if settings.get("protocol") != PROTOCOL:
        parts.append(f"protocol {settings.get('protocol', 1)}")
    if revision_of(manifest) != REVISION:
        parts.append(f"revision {revision_of(manifest)}")
    return ", ".join(parts)


def _hours(event: Mapping[str, str]) -> str:
    return f"{event['start'][11:16]}-{event['end'][11:16]}"


def _about_coverage(pools: Sequence[Pool]) -> Iterator[str]:
    met = {each.method: set(map(_place, each.runs)) for each in pools}
    if lacking := [method for method, places in met.items() if places != set().union(*met.values())]:
        yield (
            f"{listing(lacking)} did not run in every home, region and seed, so the pooled scores are not alike. "
            "Go by the differences, which use only the runs that both methods have."
        )
