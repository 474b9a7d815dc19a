"""The examples in docstrings run, and each promised name has a docstring that covers its parameters."""

import ast
import doctest
import importlib
import inspect
import re
from functools import cached_property

import pytest

import cozy
import cozy.advisor
import cozy.gym
from cozy.conditions.forecast import Forecast
from cozy.control.contract import Observation, ZoneObservation
from cozy.gym.environment import Environment
from cozy.scoring.result import Result
from tests.release.offered import called, members
from tests.support import ROOT

STARTS_AN_ENGINE = re.compile(r"cozy\.(run|compare|Simulation)\(|gymnasium\.make")


def examples():
    for path in sorted((ROOT / "cozy").rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(source)) if ">>>" in source else ():
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                text = ast.get_docstring(node) or ""
                if ">>>" in text:
                    marks = [pytest.mark.slow] if STARTS_AN_ENGINE.search(text) else []
                    yield pytest.param(module, text, id=f"{module}:{getattr(node, 'name', '')}", marks=marks)


@pytest.mark.parametrize(("module", "text"), list(examples()))
def test_an_example_runs(module, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = dict(vars(importlib.import_module(module)))
    example = doctest.DocTestParser().get_doctest(text, names, module, None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example).failed == 0


def described(thing):
    """The names under a docstring's Parameters and Attributes that have a description below them."""
    names = set()
    parts = re.split(r"(?m)^(\w[\w ]*)\n-+\n", inspect.cleandoc(thing.__doc__ or ""))
    for heading, body in zip(parts[1::2], parts[2::2]):
        if heading in ("Parameters", "Attributes"):
            for entry in re.findall(r"(?m)^(\S.*)\n +\S", body):
                names.update(re.findall(r"\w+", entry.partition(":")[0]))
    return names


def gaps(thing, with_parameters=True, with_members=True):
    """What the docstrings of a function, or of a class and its members, leave out."""
    found = [] if (thing.__doc__ or "").strip() else ["docstring"]
    if callable(thing) and with_parameters:
        found += [name for name in re.findall(r"\w+", called(thing)) if name not in described(thing)]
    for line in members(thing) if isinstance(thing, type) and with_members else ():
        name = re.split(r"[.(]", line)[1]
        member = getattr(thing, name, None)
        if inspect.isroutine(member) or isinstance(member, property | cached_property):
            found += [f"{name}: {gap}" for gap in gaps(member)]
        elif name not in described(thing):
            found.append(name)
    return found


PROMISED = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (cozy, cozy.advisor, cozy.gym)
    for name in module.__all__
}
PROMISED |= {kind.__name__: kind for kind in (Result, Observation, ZoneObservation, Forecast, Environment)}


@pytest.mark.parametrize("name", PROMISED)
def test_a_promised_name_is_described(name):
    thing = PROMISED[name]
    is_error = isinstance(thing, type) and issubclass(thing, Exception)
    assert gaps(thing, with_parameters=not is_error, with_members=not is_error) == []


def test_a_gap_is_found():
    def run(scenario, seed, days):
        """Mentions seed, but does not describe it.

        Parameters
        ----------
        scenario : str
            Its seed is used.
        days
        """

    assert gaps(run) == ["seed", "days"]
    assert gaps(lambda: None) == ["docstring"]
