"""The console's running figures by person are the scores of the same run."""

import pytest

import cozy
from tests.console.support import finish
from tests.support import write, write_stays

HOT_VISITOR = """
class HotVisitor:
    def feel(self, person, room):
        return 3 if person.id == "13" else 0.4 * (room.operative_c - 22) + room.noise
"""


def test_the_gauges_have_the_worst_tenth_and_names_and_leave_out_a_visitor(tmp_path, service, scenario):
    stays = write_stays(tmp_path / "few.csv", zones=["East"] * 6 + ["West"] * 6, days=1)
    write(stays, stays.read_text() + "13,West,2023-01-02 10:00,2023-01-02 10:30\n")
    profiles = write(tmp_path / "staff.csv", "\n".join(["id,name", *(f"{n},Name {n}" for n in range(1, 14))]))
    made = scenario(
        occupants=stays, profiles=profiles, co2=True, sensation=str(write(tmp_path / "hot.py", HOT_VISITOR))
    )
    live, batch = service("const", "maj", made), cozy.run(made, "const")
    finish(live)

    now = live.snapshot.metrics
    assert 0 < batch.kpis["worst_tenth_dissatisfied_pct"] <= batch.kpis["worst_person_dissatisfied_pct"] < 100
    assert now.savings.worst_tenth_dissatisfied_pct == pytest.approx(batch.kpis["worst_tenth_dissatisfied_pct"])
    shadow = live.report().baseline_scores["worst_tenth_dissatisfied_pct"]
    assert now.savings.baseline_worst_tenth_dissatisfied_pct == pytest.approx(shadow)
    assert now.losing_out[0].dissatisfied_pct == pytest.approx(batch.kpis["worst_person_dissatisfied_pct"])
    felt = batch.people.groupby("person", observed=True).sensation
    for each in now.losing_out:
        own = felt.get_group(each.person)
        expected = (100 * (own <= -2).mean(), 100 * (own >= 2).mean(), len(own) / 2)
        assert (each.too_cold_pct, each.too_warm_pct, each.hours) == pytest.approx(expected)
    assert all(each.name == f"Name {each.person}" and each.person != "13" for each in now.losing_out)
