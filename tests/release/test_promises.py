"""What is offered by name stays offered, and is in the manual."""

import re
from pathlib import Path

from tests.release.offered import offered
from tests.support import ROOT

PROMISED = Path(__file__).with_name("promised.txt").read_text(encoding="utf-8").splitlines()


def test_what_is_offered_is_what_is_promised():
    """A line of promised.txt may gain what can be left out, but never goes. Add a new one only if it can stay."""
    now = offered()
    assert [line for line in PROMISED if line not in now] == []
    assert [line for line in now if line not in PROMISED] == []


def test_each_promised_name_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    words = {*re.findall(r"--[\w-]+", manual), *re.findall(r"\w+", manual)}
    names = {name for line in PROMISED for name in re.findall(r"--[\w-]+|\w+", line) if not name[0].isupper()}
    assert sorted(names - words) == []
