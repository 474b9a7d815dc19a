"""Each part of cozy gives the results that were stored for it."""

import json

import pytest

from tests.golden.runs import RUNS, STORED


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_a_stored_result_is_reproduced(run, tmp_path):
    """A run may gain scores and columns."""
    stored, now = json.loads(STORED.read_text())[run.__name__], run(tmp_path)
    close = {key: value and pytest.approx(value, rel=1e-9, abs=1e-9) for key, value in stored.items()}
    assert {key: now.get(key, "missing") for key in stored} == close
