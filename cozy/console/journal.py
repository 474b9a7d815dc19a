"""The recent rounds and the audit trail. Both are bounded, and any thread may read them."""

from collections import deque
from datetime import UTC, datetime
from itertools import islice
from threading import Lock
from typing import NamedTuple

from cozy.console.overrides import Sender
from cozy.console.views import Decided, Decisions, Order, Sample

MOST_ORDERS = 10_000
_MOST_ZONE_ROUNDS, _FEWEST_ROUNDS, _MOST_ROUNDS = 40_000, 48, 2_000


class Page(NamedTuple):
    cursor: int
    gap: bool
    samples: list[Sample]
    decisions: list[Decided]


class Journal:
    def __init__(self, zones: int) -> None:
        self.most_rounds = min(max(_MOST_ZONE_ROUNDS // zones, _FEWEST_ROUNDS), _MOST_ROUNDS)
        self.order_count = 0
        self._rounds: deque[tuple[Sample, list[Decided]]] = deque(maxlen=self.most_rounds)
        self._orders: deque[Order] = deque(maxlen=MOST_ORDERS)
        self._lock = Lock()

    def add_round(self, sample: Sample, decisions: list[Decided]) -> None:
        with self._lock:
            self._rounds.append((sample, decisions))

    def add_order(
        self, time: datetime, clock_time: datetime, sender: Sender, action: str, summary: str, adjustments: list[str]
    ) -> None:
        with self._lock:
            self.order_count += 1
            received = datetime.now(UTC)
            self._orders.append(
                Order(self.order_count, time, clock_time, received, *sender, action, summary, adjustments)
            )

    def orders(self, after: int = 0) -> list[Order]:
        """Those that are kept, and whose number is above `after`."""
        with self._lock:
            return list(islice(reversed(self._orders), self.order_count - after))[::-1]

    def page(self, since: int | None, most: int) -> Page:
        """The first rounds after a cursor, or with none the latest. A cursor from the future is another run's."""
        with self._lock:
            latest = self._rounds[-1][0].seq if self._rounds else 0
            dropped = latest - len(self._rounds)
            after = max(latest - most if since is None or since > latest else since, dropped)
            rounds = list(islice(self._rounds, after - dropped, after - dropped + most))
        samples, decisions = [sample for sample, _ in rounds], [each for _, made in rounds for each in made]
        return Page(after + len(rounds), since is not None and since != after, samples, decisions)

    def latest(self, since: int, zone: str | None, most: int) -> Decisions:
        """The latest decisions of the rounds after a cursor, and the latest commands."""
        with self._lock:
            rounds = [made for sample, made in self._rounds if sample.seq > since]
            orders = list(islice(reversed(self._orders), most))
        found = (each for made in reversed(rounds) for each in reversed(made) if zone in (None, each.zone))
        return Decisions(list(islice(found, most))[::-1], orders[::-1])
