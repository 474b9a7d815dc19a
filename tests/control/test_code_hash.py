"""A strategy that is passed from Python is told from others by its code."""

import pytest

from cozy.simulation.provenance import strategy_facts
from cozy.strategies import find_strategy


def facts_in_a_notebook(cell):
    exec(cell, names := {"__name__": "notebook"})
    return strategy_facts(find_strategy(names["mine"]))


@pytest.mark.parametrize(
    "cell",
    [
        "def mine(): return N",
        "def mine(k=N): return k",
        "mine = (lambda k: lambda: k)(N)",
        "K = {'k': [N]}\ndef helper(): return K or helper()\ndef mine(): return [helper() for _ in 'a']",
        "import numpy as np\nW = np.full(2000, N)\ndef mine(): return np.mean(W)",
        "import functools\n@functools.cache\ndef helper(): return N\ndef mine(): return helper()",
        "import cozy\nclass Base:\n k = cozy.Band(N, 9)\nclass mine(Base):\n def decide(self, o): return super().k",
        "class mine:\n @classmethod\n def decide(cls, o): return N",
    ],
)
def test_code_passed_from_python_is_told_apart(cell):
    one, again, other = (facts_in_a_notebook(cell.replace("N", number)) for number in "112")
    assert one == again != other
    assert not one["opaque"]


def test_what_cannot_be_looked_into_is_marked():
    assert facts_in_a_notebook("model = object()\ndef mine(): return model")["opaque"]
    assert "code" not in strategy_facts(find_strategy("maj"))
