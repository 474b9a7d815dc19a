"""Telling a file of gas, which is often billed in kWh too."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cozy.base.errors import InputError
from cozy.base.tables import Table

_GAS = re.compile(
    r"(?<![a-z])(?:(?:natural|erd|aard|natur)?ga[sz](?:verbr\w*|z[äa]e?hler\w*|meter\w*|usage)?|kaasu)(?![a-z])"
)
_COMPANY = re.compile(r"british[\W_]*gas|gas[\W_]*(?:and|&|\+)[\W_]*(?:electric|power|light)\w*")
_ELECTRICITY = re.compile(r"[eé]le[ck]tri|elec\b|elettri|stroo?m|eléctri")
_SERVICE = re.compile(
    r"service|commodity|fuel|type|meter|usage|consum|verbr|conso|sparte|medium|^\W*(?:natural )?gas\W*$"
)
_VOLUME = re.compile(r"(?<![a-z])(?:n?m ?[3³]|therms?|[cm]cf|hcf|ft[3³]|smc|cubic)(?![a-z])")
# The kWh in a cubic metre of natural gas, and in a therm or 100 cubic feet.
_KWH_IN_A_VOLUME = ((8.5, 13.0), (28.0, 33.0))


def names_gas(text: str) -> bool:
    return bool(_GAS.search(_COMPANY.sub("", text.lower())))


def names_volume(text: str) -> bool:
    return bool(_VOLUME.search(text.lower()))


def names_water(table: Table) -> bool:
    """Whether a table's volumes are of water, which is metered in the same units."""
    texts = [table.path.name, *table.title, *table.columns, *(cells[0] for cells in table.columns.values())]
    return bool(re.search(r"water|wasser|\beau\b|agua|acqua", " ".join(texts).lower()))


def gas_error(path: Path, evidence: str, cure: str = "") -> InputError:
    return InputError(
        f"{path}: this is a file of gas: {evidence}. The advisor takes electricity only, "
        f"so export your electricity meter's readings. {cure}".strip()
    )


def stated_as_gas(table: Table, labels: Sequence[str]) -> str | None:
    """The title's or the file name's word that a table is of gas, unless anything in it says electricity."""
    if _ELECTRICITY.search(_COMPANY.sub("", " ".join([table.path.name, *table.title, *labels]).lower())):
        return None
    for line in table.title:
        if names_gas(line) and _SERVICE.search(line.lower()):
            return f"its title says '{line}'"
    return "its name says so" if names_gas(table.path.name) else None


def is_converted(energy: Sequence[str], volume: Sequence[str]) -> bool:
    """Whether some cells in kWh are others, in a unit of volume, times the heat in gas."""
    if len(energy) != len(volume):
        return False
    kwh, amounts = (np.array([_rough(cell) for cell in cells]) for cells in (energy, volume))
    both = (kwh > 0) & (amounts > 0)
    ratios = kwh[both] / amounts[both]
    return bool(both.any()) and any(((low < ratios) & (ratios < high)).mean() > 0.8 for low, high in _KWH_IN_A_VOLUME)


def _rough(cell: str) -> float:
    return float(cell.replace(",", ".")) if re.fullmatch(r"\d{1,9}([.,]\d+)?", cell) else 0.0
