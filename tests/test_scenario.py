import pickle
from datetime import date

import pytest

from cozy import InputError, load_scenario
from cozy.scenario import for_strategy
from cozy.scenario.period import resolve_clock
from tests.support import write


def test_paths_are_relative_to_the_file_and_keywords_override_it(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    path = write(
        tmp_path / "sub" / "lab.toml",
        '\ufeffbuilding = "a.idf"\r\nsensation = "m.py:M"\r\nend = "03-01"\r\n[control]\r\nwidth_k = 3\r\n',
    )
    monkeypatch.chdir(tmp_path)
    scenario = load_scenario(path, weather="w.epw", days=2, control={"centre_c": 21})
    assert (scenario.name, scenario.building, scenario.weather) == (
        "lab",
        tmp_path / "sub" / "a.idf",
        tmp_path / "w.epw",
    )
    assert scenario.sensation == f"{tmp_path / 'sub' / 'm.py'}:M"
    assert (scenario.days, scenario.end, scenario.control.width_k, scenario.control.centre_c) == (2, None, 3, 21)
    assert pickle.loads(pickle.dumps(scenario)) == scenario == load_scenario(**scenario.model_dump(mode="json"))


def test_a_per_strategy_table_applies_to_that_strategy_alone():
    scenario = load_scenario("cozybench-2024")
    assert [for_strategy(scenario, name).fmu.deck_offset_k for name in ("const", "maj")] == [0, 6]
    assert for_strategy(scenario, "const").fmu.full_occupancy == 18


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[control]\nwidht_k = 1", "'control.widht_k'.*'width_k'"),
        ('[fmu.zones.a]\ntemperature = "t"\nocupancy = "o"', "'fmu.zones.a.ocupancy'.*'occupancy'"),
        ("[per_strategy.maj.control]\nrul = 1", "per_strategy.maj.*'control.rul'"),
        ("[control]\nwidth_k = 1,5", "TOML.*line 2"),
        ("[control]\nwidth_k = nan", "control.width_k is nan"),
        ('[control]\nopening_hours = ["20:00", "08:00"]', "control.*opening_hours"),
        ("[envelope]\nmin_gap_k = 20", "envelope.*min_gap_k"),
        ("[energy.price_per_kwh]\ngas = 1", "energy.price_per_kwh.*'gas'"),
        ('start = "31-07"', "start.*'31-07'"),
        ("round_minutes = 7", "round_minutes = 7"),
        ("step_minutes = 20", "step_minutes.* 1, 2, 3, 5, 6, 10, 15, 30"),
        ("days = 0", "days is 0"),
        ('days = 3\nend = "01-09"', "'days' and 'end'"),
        ("format = 2", "format 2"),
    ],
)
def test_bad_settings_are_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=f"s.toml.*{message}"):
        load_scenario(write(tmp_path / "s.toml", text))


def test_an_unknown_scenario_suggests_the_nearest():
    with pytest.raises(InputError, match="'cozybench-2024'"):
        load_scenario("cozybench2024")


@pytest.mark.parametrize(
    ("settings", "covered", "start", "days"),
    [
        ({}, None, "2023-01-01", 365),
        ({"start": "2024-12-01"}, None, "2024-12-01", 31),
        ({}, ("2020-01-02", "2020-12-29"), "2020-01-01", 366),
        ({}, ("2018-02-12", "2018-03-02"), "2018-02-12", 19),
        ({"start": "07-01", "days": 14}, ("2020-01-01", "2020-12-31"), "2020-07-01", 14),
        ({"start": "01-10"}, ("2019-09-01", "2020-01-31"), "2020-01-10", 22),
        ({"year": 2010, "end": "12-29"}, ("2020-01-01", "2020-12-31"), "2010-01-01", 363),
        ({"start": "12-30", "end": "01-02"}, None, "2023-12-30", 4),
    ],
)
def test_the_period(settings, covered, start, days):
    clock = resolve_clock(load_scenario(**settings), covered and tuple(map(date.fromisoformat, covered)))
    assert (clock.start.isoformat(), clock.days) == (start, days)
