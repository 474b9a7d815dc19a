"""Which HVAC objects heat and cool each zone: its own equipment, its air loops, and the plant loops behind them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from cozy.building.energyplus.model import Fields, Model, groups_of, upper
from cozy.building.energyplus.zones import Zones

Side = Literal["heating", "cooling"]
SIDES: tuple[Side, ...] = ("heating", "cooling")

_DOES = {
    "heating": re.compile("Coil:Heating|Baseboard|Radiant:(Electric|Variable|Constant)|HighTemp|FourPipeBeam"),
    "cooling": re.compile("Coil:Cooling|EvaporativeCooler:|Radiant:(Variable|Constant)|CoolingPanel|Beam"),
}
_DOES_EITHER = re.compile("IdealLoads|UserDefined|HybridUnitary")
# Other objects name these without stating their type.
_CONTAINERS = re.compile(r"Branch(List)?$|EquipmentList$|AssignmentList$|OperationSchemes$|:OutdoorAirSystem$")
_LOOPS = ("PlantLoop", "CondenserLoop")


class HvacComponent(NamedTuple):
    """An HVAC object, by its type and upper-case name."""

    kind: str
    name: str

    @property
    def sides(self) -> frozenset[Side]:
        """What it does to air. A fan, a pump or a container does neither."""
        return frozenset(side for side in SIDES if _DOES[side].search(self.kind) or _DOES_EITHER.search(self.kind))


class Systems:
    """The links between a model's HVAC objects."""

    def __init__(self, model: Model, zones: Zones) -> None:
        self._model, self.zones = model, zones
        self.fields = {HvacComponent(kind, upper(name)): fields for kind, name, fields in model.each()}
        self._named: dict[str, list[HvacComponent]] = defaultdict(list)
        for part in self.fields:
            self._named[part.name].append(part)
        self.parts_of = cache(self._parts_of)

        self.demands = {loop: self._demand_side(loop) for loop in self._all(*_LOOPS)}
        self._suppliers: dict[HvacComponent, list[HvacComponent]] = defaultdict(list)
        for loop, parts in self.demands.items():
            for part in parts:
                self._suppliers[part].append(loop)
        self._link_outdoor_units()
        self._air_loop_of_node = dict(self._air_loop_outlets())

    def serving(self, zone: str, side: Side) -> list[set[HvacComponent]]:
        """For each piece of a zone's equipment that can heat, or cool, everything that must run for it to do so."""
        found = []
        for equipment in self.zones[zone].equipment:
            parts = set(self.parts_of(HvacComponent(equipment.kind, equipment.name)))
            if equipment.kind == "ZoneHVAC:AirDistributionUnit":
                for loop in self._air_loops_of(parts):
                    parts |= self.parts_of(loop)
            if any(side in part.sides for part in parts):
                found.append(self._with_suppliers({part for part in parts if side in part.sides or not part.sides}))
        return found

    def _with_suppliers(self, parts: set[HvacComponent]) -> set[HvacComponent]:
        waiting = list(parts)
        while waiting:
            for supplier in self._suppliers.get(waiting.pop(), ()):
                waiting += self.parts_of(supplier) - parts
                parts |= self.parts_of(supplier)
        return parts

    def _all(self, *kinds: str) -> list[HvacComponent]:
        return [HvacComponent(kind, upper(name)) for kind in kinds for name in self._model.all(kind)]

    def _parts_of(self, whole: HvacComponent) -> frozenset[HvacComponent]:
        """An object and all that it contains. For a loop, that is its supply side and its controls."""
        found, waiting = set(), [whole]
        while waiting:
            part = waiting.pop()
            if part in self.fields and part not in found:
                found.add(part)
                waiting += (each for group in groups_of(self.fields[part]) for each in self._named_in(group))
        return frozenset(found)

    def _named_in(self, group: Fields) -> Iterator[HvacComponent]:
        stated_types = {upper(value) for field, value in group.items() if field.endswith("_type")}
        for field, value in group.items():
            if not isinstance(value, str) or "demand_side" in field or "node" in field:
                continue
            for part in self._named.get(upper(value), ()):
                is_fan = part.kind.startswith("Fan:") and "fan" in field
                if is_fan or upper(part.kind) in stated_types or _CONTAINERS.search(part.kind):
                    yield part

    def _demand_side(self, loop: HvacComponent) -> set[HvacComponent]:
        """The components that draw on a loop, without what they contain."""
        branches = next((value for field, value in self.fields[loop].items() if "demand_side_branch" in field), "")
        return {
            part
            for entry in groups_of(self.fields.get(HvacComponent("BranchList", upper(branches)), {}))
            for group in groups_of(self.fields.get(HvacComponent("Branch", upper(entry.get("branch_name"))), {}))
            for part in self._named_in(group)
            if upper(part.kind) == upper(group.get("component_object_type"))
        }

    def _link_outdoor_units(self) -> None:
        """A VRF's outdoor unit supplies its terminals, and a dedicated outdoor air system its air loops."""
        lists = {
            upper(fields.get("zone_terminal_unit_list_name", name)): fields
            for name, fields in self._model.all("ZoneTerminalUnitList").items()
        }
        for part, fields in self.fields.items():
            if part.kind.startswith("AirConditioner:VariableRefrigerantFlow"):
                for entry in groups_of(lists.get(upper(fields.get("zone_terminal_unit_list_name")), {})):
                    name = upper(entry.get("zone_terminal_unit_name"))
                    self._suppliers[HvacComponent("ZoneHVAC:TerminalUnit:VariableRefrigerantFlow", name)].append(part)
            elif part.kind == "AirLoopHVAC:DedicatedOutdoorAirSystem":
                for entry in groups_of(fields):
                    self._suppliers[HvacComponent("AirLoopHVAC", upper(entry.get("airloophvac_name")))].append(part)

    def _air_loop_outlets(self) -> Iterator[tuple[str, HvacComponent]]:
        """Each node at which an air loop hands air to a terminal."""
        paths = {
            upper(self.fields[path].get("supply_air_path_inlet_node_name")): path
            for path in self._all("AirLoopHVAC:SupplyPath")
        }
        for loop in self._all("AirLoopHVAC"):
            inlet = upper(self.fields[loop].get("demand_side_inlet_node_names"))
            for node in {inlet, *self._nodes([HvacComponent("NodeList", inlet)])} & paths.keys():
                yield from ((outlet, loop) for outlet in self._nodes(self.parts_of(paths[node])))

    def _air_loops_of(self, terminal: set[HvacComponent]) -> set[HvacComponent]:
        return {self._air_loop_of_node[node] for node in self._nodes(terminal) & self._air_loop_of_node.keys()}

    def _nodes(self, parts: Iterable[HvacComponent]) -> set[str]:
        groups = (group for part in parts for group in groups_of(self.fields.get(part, {})))
        return {upper(value) for group in groups for field, value in group.items() if field.endswith("node_name")}
