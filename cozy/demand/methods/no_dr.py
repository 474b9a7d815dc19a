"""The reference that ignores every event."""

from cozy.demand.contract import Request


class NoDr:
    def propose(self, request: Request) -> None:
        return None
