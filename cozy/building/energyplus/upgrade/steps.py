"""A step from one version to the next: its file in `rules/`, and how the tables in that file are applied.

Types, fields and values are matched by regular expressions, in whole and by the older version's names. Letter case does
not matter in values. The tables are applied in this order:

| Table | Entry | Meaning |
| --- | --- | --- |
| `refused` | type = what changed | The model is refused if it has such an object |
| `defaults` | type.field = value | A blank field gets the value that the older engine took for it |
| (conversions) | | Those that name this step |
| `choices` | type.field.old = new | A value is replaced. An empty `new` blanks the field |
| `dropped` | type = fields | The fields went without a successor |
| `fields` | type.old = new | A field is renamed |
| `lists` | type = list | Numbered fields, such as `temperature_1`, become a list of groups |
| `types` | old = new | A type is renamed, also where other objects name it. An empty `new` deletes its objects |
| `outputs` | old = new | Part of the name of a variable or meter is replaced wherever the model reads one |
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from cozy.building.energyplus.installation import Version
from cozy.building.energyplus.model import Fields, Model, groups_of, upper
from cozy.building.energyplus.upgrade import air_side, fabric, plant, tables
from cozy.building.energyplus.upgrade.conversion import CannotConvert, Conversion, objects_of, take

Rule = TypeVar("Rule")

_RULES = Path(__file__).with_name("rules")
_CONVERSIONS = (*air_side.CONVERSIONS, *plant.CONVERSIONS, *fabric.CONVERSIONS, *tables.CONVERSIONS)
_NAMES_A_TYPE = re.compile(r".*(object|component|item)_type")
_READS_OUTPUTS = r"EnergyManagementSystem:Sensor|Meter:Custom.*|.*:From:Variable|DemandManager.*|ElectricLoadCenter:.*"
_NAMES_AN_OUTPUT = re.compile(r".*(meter|output_variable)_name")
_DEFINES_AN_OUTPUT = r"(EnergyManagementSystem|PythonPlugin):.*OutputVariable|Meter:Custom.*"


class StepReport(NamedTuple):
    changes: list[str]
    """What a user should know was changed."""
    problems: list[str]
    """The objects that cannot be carried over, each with the reason."""


@dataclass(frozen=True)
class VersionStep:
    conversions: tuple[Conversion, ...]
    refused: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, Fields] = field(default_factory=dict)
    choices: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)
    fields: dict[str, dict[str, str]] = field(default_factory=dict)
    lists: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)

    def apply(self, model: Model) -> StepReport:
        """Change the model's objects in place. Its version is left to the caller."""
        outcome = StepReport([], [])
        for kinds, reason in self.refused.items():
            outcome.problems.extend(f"{kind} '{name}': {reason}" for kind, name, _ in objects_of(model, kinds))
        for kinds, defaults in self.defaults.items():
            for _, _, fields in objects_of(model, kinds):
                fields.update({name: value for name, value in defaults.items() if fields.get(name, "") == ""})
        for conversion in self.conversions:
            _convert(model, conversion, outcome)
        _change_each(model, self.choices, _replace_choices)
        _change_each(model, self.dropped, take)
        _change_each(model, self.fields, _rename_fields)
        for kinds, list_name in self.lists.items():
            for _, _, fields in objects_of(model, kinds):
                _gather_numbered(fields, list_name)
        if self.types:
            _rename_types(model, self.types)
        if self.outputs:
            outcome.changes.extend(_rename_outputs(model, self.outputs))
        model.objects = {kind: named for kind, named in model.objects.items() if named}
        return outcome


def steps_between(old: Version, new: Version) -> list[VersionStep]:
    """The steps up from `old` to `new`, in order; or the one step down, if there is one."""
    spans = []
    for path in _RULES.glob("*.toml"):
        numbers = [int(number) for number in re.findall(r"\d+", path.stem)]
        start, end = tuple(numbers[:2]), tuple(numbers[2:])
        if old[:2] <= start < end <= new[:2] or (start, end) == (old[:2], new[:2]):
            spans.append((start, path))
    return [_read_step(path) for _, path in sorted(spans)]


@cache
def _read_step(path: Path) -> VersionStep:
    conversions = tuple(each for each in _CONVERSIONS if each.step == path.stem)
    return VersionStep(conversions, **tomllib.loads(path.read_text(encoding="utf-8")))


def _convert(model: Model, conversion: Conversion, outcome: StepReport) -> None:
    for kind, name, fields in objects_of(model, conversion.kinds):
        try:
            conversion.convert(model, kind, name, fields)
        except KeyError as error:
            outcome.problems.append(f"{kind} '{name}': {error} is missing")
        except (CannotConvert, ValueError, ArithmeticError) as error:
            outcome.problems.append(f"{kind} '{name}': {error}")
        if conversion.summary:
            outcome.changes.append(conversion.summary)


def _change_each(model: Model, table: dict[str, Rule], change: Callable[[Fields, Rule], object]) -> None:
    for kinds, rule in table.items():
        for _, _, fields in objects_of(model, kinds):
            for group in groups_of(fields):
                change(group, rule)


def _replace_choices(fields: Fields, rules: dict[str, dict[str, str]]) -> None:
    for pattern, choices in rules.items():
        for name in filter(re.compile(pattern).fullmatch, list(fields)):
            for old, new in choices.items():
                found = re.fullmatch(old, str(fields[name]), re.IGNORECASE)
                if found:
                    fields[name] = found.expand(new)
                    break
            if fields[name] == "":
                del fields[name]


def _rename_fields(fields: Fields, renames: dict[str, str]) -> None:
    for old, new in renames.items():
        for name, value in take(fields, old).items():
            fields[re.sub(f"^(?:{old})$", new, name)] = value


def _gather_numbered(fields: Fields, list_name: str) -> None:
    groups: dict[int, Fields] = defaultdict(dict)
    for name in list(fields):
        found = re.fullmatch(r"(\D+)_(\d+)(\D*)", name)
        if found:
            groups[int(found[2])][found[1] + found[3]] = fields.pop(name)
    fields[list_name] = [groups[number] for number in sorted(groups)]


def _rename_types(model: Model, renames: dict[str, str]) -> None:
    for old, new in renames.items():
        named = model.objects.pop(old, {})
        if new and named:
            model.objects[new] = model.all(new) | named
    references = {upper(old): new for old, new in renames.items()}
    references |= {upper(f"Plant Component {old}"): f"Plant Component {new}" for old, new in renames.items()}
    for _, _, fields in model.each():
        for group in groups_of(fields):
            for name in filter(_NAMES_A_TYPE.fullmatch, group):
                group[name] = references.get(upper(group[name]), group[name])


def _rename_outputs(model: Model, renames: dict[str, str]) -> list[str]:
    """An output that the model defines keeps the name that its author gave it."""
    own = {upper(name) for _, name, _ in objects_of(model, _DEFINES_AN_OUTPUT)}
    changes = []
    for _, _, fields in objects_of(model, _READS_OUTPUTS):
        for group in groups_of(fields):
            for name in filter(_NAMES_AN_OUTPUT.fullmatch, group):
                output = stated = str(group[name])
                for old, new in renames.items():
                    output = re.sub(old, new, output, flags=re.IGNORECASE)
                if output != stated and upper(stated) not in own:
                    group[name] = output
                    changes.append("the outputs that it reads took their new names")
    return changes
