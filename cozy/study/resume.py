"""Finding the finished runs that a study need not do again, without starting an engine. In doubt, there is none."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from cozy.errors import CozyError
from cozy.footprint import Footprint, footprint
from cozy.plugins import load_module
from cozy.provenance import footprints, sensation_file, strategy_facts
from cozy.scenario import Scenario
from cozy.scoring.manifest import INPUTS, planned, recipe, versions
from cozy.scoring.store import Entry, Store, entry_of
from cozy.study.inputs import can_have_side_files, hashes_of, input_files, side_files, site_of
from cozy.study.kinds import find_kind
from cozy.study.task import RunSpec


class Present:
    """The inputs and users' code as they are now. Each is looked at once, however many runs share it."""

    def __init__(self) -> None:
        self.versions = versions()
        self.strategy, self.sensation, self.side_files = cache(_strategy), cache(_sensation), cache(side_files)
        self._hashes = cache(lambda files: hashes_of(dict(files)))
        self._sites: dict[object, dict[str, Any]] = {}

    def settled(self, scenario: Scenario) -> Scenario:
        """The scenario as a manifest states it."""
        if (key := (scenario.building, scenario.city, scenario.weather)) not in self._sites:
            self._sites[key] = site_of(scenario)
        return scenario.model_copy(update=self._sites[key])

    def recipe(self, spec: RunSpec) -> str | None:
        """None where something is amiss, which the run itself will explain."""
        try:
            scenario = self.settled(spec.scenario)
            inputs = self._hashes(tuple(input_files(scenario).items()))
            facts = planned(scenario, inputs, self.strategy(spec.kind, spec.strategy)[0])
        except CozyError:
            return None
        return recipe(facts) if facts["strategy"] else None

    def differences(self, spec: RunSpec, record: Entry) -> list[str]:
        """What a run of the same recipe pulled in, and is no longer as it was."""
        changed, building = [], spec.scenario.building
        inputs = record["manifest"]["inputs"]
        sides = {role: inputs[role] for role in inputs if role.partition("/")[0] not in INPUTS}
        try:
            if sides and building and can_have_side_files(building):
                now = {role: hashlib.sha256(data).hexdigest() for role, (_, data) in self.side_files(building).items()}
                changed += [f"a file that {building.name} names"] * (now != sides)
            for role, used in self.footprints(spec).items():
                changed += Footprint(**record["reuse"]["used"][role]).differences(used)
        except (CozyError, KeyError, TypeError) as error:
            changed.append(str(error))
        return changed

    def footprints(self, spec: RunSpec) -> dict[str, Footprint]:
        model = sensation_file(spec.scenario)
        return self.strategy(spec.kind, spec.strategy)[1] | ({"sensation": self.sensation(model)} if model else {})


def find_reusable(specs: Sequence[RunSpec], store: Store) -> dict[int, Entry]:
    """Entries by their runs' indices. A run may lie in another subfolder, if the study had fewer seeds or cities."""
    by_recipe, labels = defaultdict(list), set()
    for record in store.records():
        if record.get("reuse") and not record["kpis"].get("fallbacks"):
            by_recipe[record["reuse"].get("recipe")].append(record)
            labels.add(record["strategy"])
    if not labels:
        return {}
    present, found = Present(), dict[int, Entry]()
    recipes = {
        index: present.recipe(spec)
        for index, spec in enumerate(specs)
        if spec.label in labels and not spec.import_error
    }
    for at_home in (True, False):
        for index, wanted in recipes.items():
            for record in by_recipe[wanted] if wanted and index not in found else ():
                is_home = PurePosixPath(record["stem"]).parent == PurePosixPath(specs[index].subfolder)
                if is_home == at_home and not present.differences(specs[index], record) and store.is_whole(record):
                    found[index] = entry_of(record)
                    by_recipe[wanted].remove(record)
                    break
    return found


def _strategy(kind: str, wanted: str) -> tuple[dict[str, Any] | None, dict[str, Footprint]]:
    strategy = find_kind(kind).find(wanted)
    used = footprints(strategy.file, None)
    try:
        return strategy_facts(strategy), used
    except CozyError:  # Such as a language model that only a cluster's workers are set up for.
        return None, used


def _sensation(file: Path) -> Footprint:
    load_module(file, "sensation")
    return footprint(file)
