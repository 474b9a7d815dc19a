"""Observations as vectors, and vectors as bands. Trained policies depend on this layout: a change needs a Cozy-v1."""

from abc import ABC, abstractmethod
from math import cos, sin, tau

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cozy.base.errors import StrategyError, counted
from cozy.control.contract import Band, Commands, IgnoresCo2, Observation, RawBands

Vector = NDArray[np.float32]

BOUND = 10.0
_NO_VOTES = (0.0, 0.0, 0.0, 0.0)


class Agent(IgnoresCo2, ABC):
    """A policy that was trained on the environment, as a controller. Subclass it and define `act`.

    Under `cozy.run` it gets exactly the scores that stepping the environment gives.

    Examples
    --------
    >>> import cozy.gym
    >>> class Middle(cozy.gym.Agent):
    ...     def act(self, observation):
    ...         zones = (len(observation) - 5) // 9
    ...         return [0.0, 0.0] * zones
    >>> result = cozy.run(cozy.load_scenario(start="01-09", days=1), Middle)
    >>> float(result.zones.heating_c.max())
    21.0
    """

    @abstractmethod
    def act(self, observation: Vector) -> ArrayLike:
        """Return the environment's action: two numbers from -1 to 1 for each zone, heating and then cooling.

        Parameters
        ----------
        observation
            The environment's observation vector.
        """

    def decide(self, observation: Observation) -> Commands:
        """Return a band for each zone, from `act`.

        Parameters
        ----------
        observation
            What any controller sees at the start of a round.
        """
        return to_bands(self.act(to_vector(observation)), observation)


def to_vector(observation: Observation) -> Vector:
    """Five numbers for the building, then nine for each zone. docs/gymnasium.md lists them."""
    time, outdoor_c, loss_of = observation.clock_time, observation.outdoor_c, observation.p_loss.__getitem__
    angle = (time.hour * 60 + time.minute) * (tau / 1440)
    values = [
        sin(angle),
        cos(angle),
        time.weekday() / 6,
        1.0 if observation.is_open else 0.0,
        0.0 if outdoor_c is None else (outdoor_c - 15) / 15,
    ]
    for zone in observation.zones.values():
        air_c, operative_c, votes = zone.air_c, zone.operative_c, zone.votes
        (heating_c, cooling_c), people = zone.band, len(zone.people)
        values += (
            (air_c - 23.0) * 0.2,
            ((air_c if operative_c is None else operative_c) - 23.0) * 0.2,
            (heating_c - 23.0) * 0.2,
            (cooling_c - 23.0) * 0.2,
            people / (people + 2),
        )
        if votes:
            cast = list(votes.values())
            cold, hot = cast.count(-2) + cast.count(-3), cast.count(2) + cast.count(3)
            values += (sum(cast) / len(cast), cold / len(cast), hot / len(cast), votes[max(votes, key=loss_of)])
        else:
            values += _NO_VOTES
    return np.fmax(np.fmin(np.array(values, np.float32), BOUND), -BOUND)  # Unlike clip, these leave no NaN.


def to_bands(action: ArrayLike, observation: Observation) -> Commands:
    """Map -1 to 1 onto each setpoint's safety limits. Those later correct and count any other number, NaN too."""
    zones = observation.zones
    try:
        numbers = np.asarray(action, dtype=np.float64)
    except (TypeError, ValueError):
        raise StrategyError(f"{action!r:.80} is not an action. Give an array of numbers from -1 to 1.") from None
    if numbers.shape != (2 * len(zones),):
        raise StrategyError(
            f"The action has the shape {numbers.shape}, and the building has {counted(len(zones), 'controlled zone')}. "
            f"Give {2 * len(zones)} numbers: heating, then cooling, for each zone."
        )
    envelope, sides = observation.envelope, iter(numbers.tolist())
    (heating_low, heating_high), (cooling_low, cooling_high) = envelope.heating_c, envelope.cooling_c
    heating_k, cooling_k = (heating_high - heating_low) / 2, (cooling_high - cooling_low) / 2
    commands = RawBands()
    for name, heating, cooling in zip(zones, sides, sides):
        commands[name] = Band(heating_low + (heating + 1.0) * heating_k, cooling_low + (cooling + 1.0) * cooling_k)
    return commands
