"""The journal, the pace and the plan, which need no engine."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import shapely

import cozy
from cozy.console.pair import Journal
from cozy.console.plan import floor_plan
from cozy.console.runner import Pace
from cozy.generate.resolve import load_blueprint
from cozy.scenario.period import resolve_clock
from tests.support import box


def blueprint_of(scenario):
    return load_blueprint(scenario, resolve_clock(scenario, None))[1]


def test_the_journal_is_bounded_and_says_when_rounds_are_missing():
    journal = Journal(zones=400)
    for seq in range(1, 251):
        journal.add_round(SimpleNamespace(seq=seq), [])

    def page(since, most=3):
        cursor, gap, samples, _ = journal.page(since, most)
        return cursor, gap, [each.seq for each in samples]

    assert page(None) == (250, False, [248, 249, 250])
    assert page(150) == (153, False, [151, 152, 153])
    assert page(149) == (153, True, [151, 152, 153])
    assert page(250) == (250, False, [])
    assert page(251) == (250, True, [248, 249, 250])  # Another run's cursor.
    assert len(page(0, 999)[2]) == 100


def test_pace_keeps_the_part_of_a_round_that_has_passed(monkeypatch):
    now = SimpleNamespace(s=0.0)
    monkeypatch.setattr("cozy.console.runner.monotonic", lambda: now.s)
    pace = Pace(1800, 600, paused=False)
    now.s = 1.5
    pace.change(600, paused=True)
    now.s = 100
    pace.change(100, paused=False)
    assert pace.due_at == 109
    now.s = 109.05
    pace.next_round()
    assert (pace.due_at, pace.keeping_up) == (127, True)  # Small delays do not add up.
    now.s = 500
    pace.next_round()
    assert (pace.due_at, pace.keeping_up) == (pytest.approx(517.9), False)  # After a long one it does not race.


def test_the_plan_has_the_rooms_that_the_office_was_drawn_with():
    (level,) = floor_plan(blueprint_of(cozy.load_scenario("office", days=1)), ())
    rooms = {room.zone: room for room in level.rooms}
    assert rooms["Medium office"].clear == (16, 0, 24, 7)
    assert sorted(rooms["Medium office"].windows) == [((17, 0), (23, 0)), ((24, 1.5), (24, 5.5))]
    assert sum(shapely.Polygon(*room.rings).area for room in rooms.values()) == pytest.approx(24 * 15)


def test_an_attic_is_left_out_and_labels_fit_inside_trapezoids():
    (level,) = floor_plan(blueprint_of(cozy.load_scenario("bms")), ())
    assert len(level.rooms) == 5
    for room in level.rooms:
        shape, clear = shapely.Polygon(*room.rings), shapely.box(*room.clear)
        assert shape.buffer(0.03).covers(clear) and clear.area > 0.5 * shape.area


def test_a_zones_own_origin_and_north_are_applied(scenario):
    idf = (
        box()
        .replace("Counterclockwise,World", "Counterclockwise,Relative")
        .replace("Zone,East;", "Zone,East,90,1,2,6;")
    )
    lower, upper = floor_plan(blueprint_of(scenario(idf)), ())
    assert (lower.rooms[0].clear, upper.rooms[0].clear) == ((10, 0, 15, 4), (1, -3, 5, 2))
    assert upper.name == "Level 2 (6.0 m)"


def test_zones_without_geometry_are_said_to_be_so(scenario):
    blueprint = blueprint_of(scenario())
    text = blueprint.files["model.idf"].replace(b"East Floor,\n  Floor", b"East Floor,\n  Wall")
    for each, expected in (
        (replace(blueprint, files={"model.idf": text}), [(True, ["West"]), (False, ["East"])]),
        (SimpleNamespace(description=blueprint.description), [(False, ["East", "West"])]),  # As another tool's FMU.
    ):
        assert [(level.to_scale, [room.zone for room in level.rooms]) for level in floor_plan(each, ())] == expected
