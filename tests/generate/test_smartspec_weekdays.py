"""SmartSPEC's two numbers for Sunday, and the size of a refusal."""

import json

import pytest

from cozy import InputError
from cozy.generate.people import generate, load_spec
from tests.generate.test_people_smartspec import WEEK, folder
from tests.support import write


def with_days(path, days):
    for name in ("MetaPeople.json", "MetaEvents.json"):
        write(path / name, (path / name).read_text().replace("[1, 2, 3, 4, 5]", json.dumps(days)))
    return path


@pytest.mark.parametrize(("days", "expected"), [([0], [14]), ([7], [14]), ([0, 1, 7], [8, 14]), ([6, 0], [13, 14])])
def test_0_and_7_are_both_sunday(tmp_path, days, expected):
    made = generate(load_spec(with_days(folder(tmp_path), days)), WEEK, 0).trajectories
    assert sorted({start.day for start in made.start.tolist()}) == expected  # 14 January 2024 is a Sunday.


@pytest.mark.parametrize("days", [[8], [-1], {"day": list(range(200))}, [list(range(200))], "x" * 2000], ids=range(5))
def test_a_refusal_is_one_short_line_that_names_the_key(tmp_path, days):
    with pytest.raises(InputError, match=r"MetaPeople\.json, entry 1: .*days-of-week") as refusal:
        load_spec(with_days(folder(tmp_path), days))
    message = str(refusal.value).replace(str(tmp_path), "")
    assert "\n" not in message and len(message) < 300
