"""The table that compares a command's runs. It leads with what people felt."""

from collections.abc import Sequence
from typing import Any

from cozy.cli.terminal import print_table, say

_COLUMNS = {
    "dissatisfied_pct": ("Dissat.\n%", ".1f"),
    "worst_person_dissatisfied_pct": ("Worst\nperson %", ".1f"),
    "hvac_kwh": ("HVAC\nkWh", ",.0f"),
    "heating_kwh": ("Heat\nkWh", ",.0f"),
    "cooling_kwh": ("Cool\nkWh", ",.0f"),
    "itc_per_vote": ("ITC a\nvote", ".3f"),
    "equality_std": ("Equality\nSD", ",.1f"),
    "unmet_hours": ("Unmet\nhours", ",.0f"),
}
_WHERE_ANY = {
    "cost": ("Cost", ",.0f"),
    "carbon_kg": ("CO2e\nkg", ",.0f"),
    "safety_adjustments": ("Safety\nadjust.", ",d"),
}


def print_comparison(entries: Sequence[dict[str, Any]]) -> None:
    keys = ["strategy", *(key for key in ("city", "feedback", "seed") if len({entry[key] for entry in entries}) > 1)]
    columns = _COLUMNS | {
        key: column for key, column in _WHERE_ANY.items() if any(entry["kpis"][key] for entry in entries)
    }

    def cell(entry: dict[str, Any], key: str) -> str:
        value = entry["kpis"][key]
        mark = "*" if key == "itc_per_vote" and not entry["itc_comparable"] else ""
        unit = f" {entry['manifest']['rates']['currency']}".rstrip() if key == "cost" else ""
        return "-" if value is None else mark + format(value, columns[key][1]) + unit

    rows = [[*(str(entry[key]) for key in keys), *(cell(entry, key) for key in columns)] for entry in entries]
    say()
    print_table([*map(str.capitalize, keys), *(heading for heading, _ in columns.values())], rows, len(keys))
    say("\nDissat.: the share of time that people felt 2 or more points too warm or cold.", "dim")
    if examples := [name for key, name in (("prices", "Cost"), ("carbon", "CO2e")) if _uses_example(entries, key)]:
        say(
            f"{' and '.join(examples)}: by example rates, not a utility's. A scenario's [energy] table sets your own.",
            "dim",
        )
    if synthetic := dict.fromkeys(entry["city"] for entry in entries if entry["manifest"]["weather"]["synthetic"]):
        say(f"Synthetic weather: {', '.join(synthetic)}.", "dim")
    if not all(entry["itc_comparable"] for entry in entries):
        say("* Gives bands, not verdicts, so its ITC is not comparable.", "dim")


def _uses_example(entries: Sequence[dict[str, Any]], key: str) -> bool:
    score = "cost" if key == "prices" else "carbon_kg"
    return any(entry["manifest"]["rates"][key] == "example" and entry["kpis"][score] for entry in entries)
