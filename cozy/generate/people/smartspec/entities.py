"""Drawing the people and events that a SmartSPEC folder asks for but does not list."""

from collections.abc import Sequence

import numpy as np
from numpy.random import RandomState

from cozy.base.errors import InputError
from cozy.generate.people.smartspec.records import Event, Limit, Person
from cozy.generate.people.smartspec.site import Site


def stream(seed: int, number: int) -> RandomState:
    """One of a seed's streams. RandomState is the generator that numpy promises never to change."""
    return RandomState(np.random.PCG64([seed, number]))


def all_people(site: Site, random: RandomState) -> list[Person]:
    kinds, source = list(site.metapeople.values()), site.files["MetaPeople"]
    people = list(site.people)
    first = max((person.id for person in people), default=0) + 1
    for number in range(first, first + site.more_people):
        kind = kinds[_pick([each.probability for each in kinds], random, source)]
        profile = _pick([each.probability for each in kind.time_profiles], random, f"{source}, id {kind.id}")
        people.append(Person.model_construct(id=number, metaperson_id=kind.id, profile_index=profile))
    return people


def all_events(site: Site, random: RandomState) -> list[Event]:
    """Every kind of event is drawn once before any is drawn twice."""
    source = site.files["MetaEvents"]
    kinds = [kind for kind in site.metaevents.values() if kind.id > 0 and kind.probability > 0]
    events = list(site.events)
    unused = [kind for kind in kinds if all(event.metaevent_id != kind.id for event in events)]
    first = max([0, *(event.id for event in events)]) + 1
    for number in range(first, first + site.more_events):
        index = _pick([each.probability for each in unused or kinds], random, source)
        kind = unused.pop(index) if unused else kinds[index]
        rooms = random.choice(sorted(set(kind.spaces.space_ids)), kind.spaces.number, replace=False)
        limits = tuple(
            Limit.model_construct(metaperson_id=limit.metaperson_id, range=(0, max(0, round(random.normal(*limit.hi)))))
            for limit in kind.capacity or ()
        )
        event = Event.model_construct(
            id=number,
            metaevent_id=kind.id,
            profile_index=_pick([each.probability for each in kind.time_profiles], random, f"{source}, id {kind.id}"),
            space_ids=tuple(rooms.tolist()),
            capacity=None if kind.capacity is None else limits,
        )
        events.append(event)
    return events


def _pick(weights: Sequence[float], random: RandomState, source: object) -> int:
    if not any(weights):
        raise InputError(f"{source}: every probability is 0, so nothing can be drawn. Raise one.")
    return int(random.choice(len(weights), p=np.array(weights) / sum(weights)))
