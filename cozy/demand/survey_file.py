"""Reading a questionnaire in which each participant accepted or refused, and rated, the plans of several methods."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cozy.base import limits
from cozy.base.errors import InputError, suggest
from cozy.base.tables import Table, read_table
from cozy.base.tables.headings import spellings
from cozy.demand.survey_statistics import Values

_COLUMNS = {
    "participant_id": ("participant", "respondent", "respondent_id"),
    "method": (),
    "acceptance": ("accepted",),
    "satisfaction_score": ("satisfaction",),
    "persona": (),
    "method_order": ("order",),
}
_BEST_OF = {
    "participant_id": spellings(
        "participant no, participant number, participant code, subject, subject id, person, person id, user id, pid, id"
    ),
    "method": spellings("method name, strategy, plan"),
    "acceptance": spellings("accept, accepts, plan accepted, decision"),
    "satisfaction_score": spellings("satisfaction rating, overall satisfaction, rating"),
    "method_order": spellings("presentation order, order shown"),
}
_MODEL_COLUMNS = ("method", "llm_accepted", "llm_trials")
_DECISIONS = {"1": 1.0, "0": 0.0, "yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "true": 1.0, "false": 0.0}
_DECISIONS |= dict.fromkeys(spellings("accept, accepted, t, ja, wahr, oui, vrai"), 1.0)
_DECISIONS |= dict.fromkeys(
    spellings("refuse, refused, reject, rejected, decline, declined, f, nein, falsch, non, faux"), 0.0
)
_LABELLED_SCORE = re.compile(r"(\d) ?[-–=:(] ?[^\W\d]\D*")  # As in "4 - Satisfied".


@dataclass(frozen=True)
class Responses:
    """Each array has a row a participant and a column a method, and NaN where there is no answer."""

    methods: Sequence[str]
    personas: Sequence[str]  # Of each participant; blank where none is given.
    accepted: Values
    satisfaction: Values
    position: Values  # In the order in which that participant saw the plans.


def read_responses(path: Path) -> Responses:
    table = read_table(path, _COLUMNS, required=("participant_id", "method", "acceptance"), best_of=_BEST_OF)
    people, methods = table.names("participant_id"), table.names("method")
    limits.PEOPLE.check(len(set(people)), path)
    limits.SURVEY_METHODS.check(len(set(methods)), path)
    _refuse_two_spellings(table, "method")
    _refuse_two_spellings(table, "persona")
    if twice := _repeated(list(zip(people, methods))):
        row, first = twice
        raise table.error(
            row,
            f"participant {people[row]} already judged '{methods[row]}' on line {table.lines[first]}. "
            "Keep one row for each participant and method.",
        )
    personas = _personas(table, people)
    rows = {person: index for index, person in enumerate(personas)}
    columns = {method: index for index, method in enumerate(sorted(set(methods), key=str.casefold))}
    places = [rows[person] for person in people], [columns[method] for method in methods]

    def spread(values: Values) -> Values:
        grid = np.full((len(rows), len(columns)), np.nan)
        grid[places] = values
        return grid

    accepted = spread(np.array(table.choices("acceptance", _DECISIONS), dtype=np.float64))
    if np.isnan(accepted).all():
        raise InputError(f"{path}: 'acceptance' is blank in every row. Write 1 for an accepted plan and 0 otherwise.")
    satisfaction, position = _satisfaction(table), _whole_numbers(table, "method_order", 1)
    return Responses(list(columns), list(personas.values()), accepted, spread(satisfaction), spread(position))


def read_model_counts(path: Path, methods: Sequence[str]) -> dict[str, tuple[int, int]]:
    """How many plans of each method a language model accepted, and of how many."""
    table = read_table(path, dict.fromkeys(_MODEL_COLUMNS, ()), required=_MODEL_COLUMNS)
    names = table.names("method")
    accepted, trials = _whole_numbers(table, "llm_accepted", 0), _whole_numbers(table, "llm_trials", 1)
    if twice := _repeated(names):
        raise table.error(twice[0], f"'{names[twice[0]]}' is on line {table.lines[twice[1]]} too. Add up its counts.")
    for row, name in enumerate(names):
        if name not in methods:
            raise table.error(row, f"no participant judged a method named '{name}'. {suggest(name, methods)}")
        if not accepted[row] <= trials[row]:
            raise table.error(row, "Give both counts, with 'llm_accepted' no larger than 'llm_trials'.")
    return {name: (int(some), int(total)) for name, some, total in zip(names, accepted, trials)}


def _satisfaction(table: Table) -> Values:
    cells = table.texts("satisfaction_score")
    scores = [found[1] if (found := _LABELLED_SCORE.fullmatch(cell)) else cell for cell in cells]
    return table.with_column("satisfaction_score", scores).numbers("satisfaction_score", 0, 5)


def _personas(table: Table, people: Sequence[str]) -> dict[str, str]:
    """By participant. It may be written on just one of a participant's rows."""
    personas = dict.fromkeys(people, "")
    for row, (person, persona) in enumerate(zip(people, table.texts("persona"))):
        if persona and personas[person] not in ("", persona):
            raise table.error(
                row,
                f"participant {person} is '{persona}' here and '{personas[person]}' above. "
                "Give each participant one persona, and different people different ids.",
            )
        personas[person] = persona or personas[person]
    return personas


def _whole_numbers(table: Table, column: str, low: int) -> Values:
    for row, cell in enumerate(table.texts(column)):
        if cell[-4:-3] in (",", ".") and cell[-3:].isdigit():  # 1,000 would be read as 1.
            raise table.error(row, f"'{column}' is {cell}. Write a whole number, in digits alone.")
    values = table.numbers(column, low, 1e9)
    for row in np.flatnonzero(values % 1 > 0).tolist():
        raise table.error(row, f"'{column}' is {table.texts(column)[row]}. Write a whole number, in digits alone.")
    return values


def _refuse_two_spellings(table: Table, column: str) -> None:
    """They would count as two groups."""
    cells = table.texts(column)
    distinct = list(dict.fromkeys(cells))
    plain = [" ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".") for cell in distinct]
    if twice := _repeated(plain):
        cell, other = distinct[twice[0]], distinct[twice[1]]
        raise table.error(cells.index(cell), f"'{column}' is '{cell}' here and '{other}' above. Spell it one way.")


def _repeated(keys: Sequence[Hashable]) -> tuple[int, int] | None:
    """The first place whose key came before, and where that was."""
    firsts: dict[Hashable, int] = {}
    return next(((at, firsts[key]) for at, key in enumerate(keys) if firsts.setdefault(key, at) != at), None)
