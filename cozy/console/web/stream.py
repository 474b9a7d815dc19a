"""The WebSocket. A client is only a place in the rounds and the audit trail, so nothing queues up for a slow one."""

import asyncio
from contextlib import suppress
from time import monotonic
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter

from cozy.console.runner import Snapshot
from cozy.console.service import Service
from cozy.console.views import Update

PROTOCOL = "cozy"
MOST_CLIENTS = 200
STALLED_S = 10.0
LOOK_S, _HEARTBEAT_S = 0.1, 1.0
_ZONE_ROUNDS_AT_ONCE, _COMMANDS_AT_ONCE = 6_000, 500
_BAD_REQUEST, _TRY_LATER = 1008, 1013

_UPDATE = TypeAdapter(Update)


class _Place(NamedTuple):
    """The last round and the last command that a client has."""

    cursor: int | None
    command: int


def streaming(service: Service) -> APIRouter:
    router, clients = APIRouter(), set[object]()
    most = max(_ZONE_ROUNDS_AT_ONCE // len(service.snapshot.metrics.zones), 1)
    first = min(24 * 60 // service.config.round_minutes, most)
    latest: tuple[_Place, Snapshot, _Place, str] | None = None

    def update(place: _Place, snapshot: Snapshot) -> tuple[_Place, str]:
        """Clients that are up to date all get the same text, which is made once."""
        nonlocal latest
        if not (latest and latest[0] == place and latest[1] is snapshot):
            page = service.journal.page(place.cursor, first if place.cursor is None else most)
            commands = service.journal.orders(after=place.command)[:_COMMANDS_AT_ONCE]
            reached = _Place(page.cursor, commands[-1].number if commands else place.command)
            latest = place, snapshot, reached, _UPDATE.dump_json(Update(*page, commands, *snapshot)).decode()
        return latest[2:]

    async def send(socket: WebSocket, cursor: int | None) -> None:
        place, sent, sent_at = _Place(cursor, 0), None, 0.0
        with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):
            while True:
                snapshot = service.snapshot
                is_behind = (place.cursor or 0) < snapshot.status.cursor or place.command < snapshot.status.commands
                if is_behind or snapshot is not sent or monotonic() - sent_at > _HEARTBEAT_S:
                    place, text = update(place, snapshot)
                    await asyncio.wait_for(socket.send_text(text), STALLED_S)
                    sent, sent_at = snapshot, monotonic()
                await asyncio.sleep(LOOK_S)

    async def listen(socket: WebSocket) -> None:
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass

    @router.websocket("/ws")
    async def stream(socket: WebSocket, since: Annotated[int | None, Query(ge=0)] = None) -> None:
        await socket.accept(PROTOCOL if PROTOCOL in socket.scope["subprotocols"] else None)
        if len(clients) >= MOST_CLIENTS:
            await socket.close(_TRY_LATER, "Too many clients")
            return
        if socket.query_params.keys() - {"since"}:  # A misspelt cursor would give gaps and duplicates, unnoticed.
            await socket.close(_BAD_REQUEST, "The only parameter is since, as in /ws?since=12")
            return
        tasks = asyncio.create_task(send(socket, since)), asyncio.create_task(listen(socket))
        clients.add(tasks)
        try:
            for ended in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                ended.result()
        finally:
            clients.remove(tasks)
            for task in tasks:
                task.cancel()

    return router
