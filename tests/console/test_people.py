"""People's names in the console, and a setpoint typed in °F."""

import pytest

from cozy import InputError
from cozy.console.overrides import SetpointRequest
from cozy.console.results import as_markdown
from tests.console.support import ME, run_to, settled
from tests.support import write


def test_names_stand_beside_ids_and_fahrenheit_is_refused(service, scenario, tmp_path):
    profiles = write(tmp_path / "p.csv", "id,name\n1,Ada | King\n2,Bo\n3,\n4,Bo\n")
    console = settled(service(made=scenario(profiles=profiles)))
    assert console.config.names == {"1": "Ada | King", "2": "Bo", "4": "Bo"}
    assert {each.person: each.name for each in console.snapshot.metrics.people} == console.config.names | {"3": None}
    assert console.vote("1", -3, ME).name == "Ada | King"
    with pytest.raises(InputError, match="cooling setpoint 72 looks like °F"):
        console.set_setpoints(SetpointRequest(cooling_c=72), ME)
    run_to(console, 34)
    assert r"| Ada \| King (1) |" in as_markdown(console.report()).replace(r"\(", "(").replace(r"\)", ")")
