"""A policy trained by proximal policy optimisation. tools/train_ppo.py trains it; running it needs only NumPy."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from cozy.base.files import sha256, shipped
from cozy.demand.contract import Request
from cozy.demand.methods.ppo_day import FEATURES, Day
from cozy.home.devices import Floats
from cozy.home.plans import Plan
from cozy.scenario.documents import read_toml, validate
from cozy.scenario.settings import Settings


class Layer(Settings):
    weights: list[list[float]]  # A row for each output.
    biases: list[float]


class Network(Settings):
    """A file of weights. The network scores one option, with tanh between its layers."""

    format: Literal[1]
    features: tuple[str, ...]
    training: dict[str, Any]  # How it came about.
    layer: list[Layer]

    @model_validator(mode="after")
    def _fits(self) -> Self:
        widths = [len(FEATURES), *(len(layer.biases) for layer in self.layer)]
        shapes = [[len(row) for row in layer.weights] for layer in self.layer]
        if self.features != FEATURES or widths[-1] != 1 or shapes != [[a] * b for a, b in pairwise(widths)]:
            raise ValueError(
                "these weights do not fit this cozy. Train them again with tools/train_ppo.py, in cozy's source"
            )
        return self


class Ppo:
    """`weights` is a file that tools/train_ppo.py wrote; by default the one that comes with cozy."""

    def __init__(self, weights: str = "") -> None:
        path = _path(weights)
        network = validate(Network, read_toml(path), path)
        self._layers = [(np.array(layer.weights), np.array(layer.biases)) for layer in network.layer]

    @classmethod
    def manifest_facts(cls, weights: str = "") -> dict[str, Any]:
        cls(weights)  # A bad file is refused before any engine starts.
        return {"weights": sha256(_path(weights))}

    def propose(self, request: Request) -> Plan:
        day = Day(request)
        while not day.done:
            day.choose(int(self.scores(day.options()).argmax()))
        return replace(day.plan, explanation="A learnt policy chose each device's start and the thermostat's course.")

    def scores(self, options: Floats) -> Floats:
        *hidden, (weights, biases) = self._layers
        for hidden_weights, hidden_biases in hidden:
            options = np.tanh(options @ hidden_weights.T + hidden_biases)
        scores: Floats = options @ weights[0] + biases[0]
        return scores


def _path(weights: str) -> Path:
    return Path(weights).expanduser() if weights else shipped("models") / "ppo" / "trained.toml"
