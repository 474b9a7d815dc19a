"""A dozen rooms in which it is clear how the group feels, to try a model on."""

from datetime import datetime
from typing import NamedTuple

from cozy.control.contract import Band, Observation, ZoneObservation
from cozy.strategies.llm_prompt import describe


class Question(NamedTuple):
    title: str
    expected: str  # cold, comfortable or hot. How much so is a matter of taste, and is not marked.
    situation: str

    def is_right(self, label: str | None) -> bool:
        return label is not None and label.endswith(self.expected)


_ROOMS = (  # Title, the right answer, hour, air °C, outdoor °C, votes. The first voter has lost most.
    ("all very cold, in winter", "cold", 8, 18, -5, (-3, -2, -2)),
    ("all a little cold", "cold", 14, 22, 15, (-1, -1)),
    ("most cold, one hot", "cold", 10, 21, 5, (-2, -2, -2, 1)),
    ("overcooled on a hot day", "cold", 15, 21, 33, (-1, -1, -1, 0)),
    ("all comfortable", "comfortable", 11, 23, 18, (0, 0, 0)),
    ("all comfortable, in a frost", "comfortable", 9, 22, -10, (0, 0)),
    ("all comfortable, in a heat wave", "comfortable", 16, 27, 36, (0, 0, 0, 0)),
    ("most comfortable, others split", "comfortable", 19, 23, 12, (0, 0, 0, 0, 1, -1)),
    ("all very hot, in summer", "hot", 15, 29, 34, (3, 2, 3)),
    ("all a little hot", "hot", 10, 25, 20, (1, 1)),
    ("most hot, one cold", "hot", 13, 25, 28, (2, 2, 2, -1)),
    ("overheated on a cold day", "hot", 9, 25, -2, (1, 1, 1, 0)),
)


def questions() -> list[Question]:
    """Each is worded by the code that words a run's rooms."""
    band, asked = Band(22.0, 24.0), []
    for title, expected, hour, air_c, outdoor_c, votes in _ROOMS:
        by_person = {str(person): vote for person, vote in enumerate(votes)}
        zones = {"room": ZoneObservation(air_c, None, None, band, tuple(by_person), by_person)}
        observation = Observation(datetime(2023, 3, 1, hour), 30, True, band, outdoor_c, zones, {"0": 2.0}, 0, 0, 0)
        asked.append(Question(title, expected, describe(observation, "room")))
    return asked
