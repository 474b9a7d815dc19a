"""Entries of `summary.json` with chosen scores, for what real runs cannot be made to show."""

import json

from cozy.scenario.settings import Scenario
from cozy.scoring.revisions import REVISION


def entry(strategy="maj", seed=0, comfort=12.0, energy=100.0, settings=None, manifest=None, kpis=None, **more):
    settings = Scenario.model_validate({"city": "Paris", "building": "/a/office.idf", "seed": seed} | (settings or {}))
    facts = {
        "revision": REVISION,
        "versions": {"cozy": "1.0"},
        "inputs": {"building": "b" * 64},
        "weather": {"place": settings.city, "synthetic": False},
        "rates": {"currency": "EUR", "prices": "scenario", "carbon": None},
        "period": {"start": "2023-01-02", "days": 1},
        "strategy": {"label": strategy, "sha256": None},
        "settings": settings.model_dump(mode="json"),
    }
    scores = {"dissatisfied_pct": comfort, "hvac_kwh": energy, "peak_kw": 1.0, "itc_per_vote": 0.5, "fallbacks": 0}
    return {
        "strategy": strategy,
        "feedback": settings.feedback,
        "seed": seed,
        "scenario": "office",
        "city": settings.city,
        "status": "ok",
        "file": f"seed{seed}/{strategy}.json",
        "kpis": scores | (kpis or {}),
        "itc_comparable": True,
        "manifest": facts | (manifest or {}),
    } | more


def write_summary(folder, entries):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "summary.json").write_text(json.dumps({"format": 1, "runs": entries}))
    return folder
