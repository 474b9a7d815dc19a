"""The WebSocket. A client's only state is its cursor, so nothing queues up for one that is slow."""

import asyncio
from contextlib import suppress
from time import monotonic
from typing import Annotated

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter

from cozy.live.runner import Snapshot
from cozy.live.service import Service
from cozy.live.views import Update

PROTOCOL = "cozy"
MOST_CLIENTS = 200
STALLED_S = 10.0
_LOOK_S, _HEARTBEAT_S = 0.1, 1.0
_ZONE_ROUNDS_AT_ONCE = 6_000
_BAD_REQUEST, _TRY_LATER = 1008, 1013

_UPDATE = TypeAdapter(Update)


def streaming(service: Service) -> APIRouter:
    router, clients = APIRouter(), set[object]()
    most = max(_ZONE_ROUNDS_AT_ONCE // len(service.snapshot.metrics.zones), 1)
    first = min(24 * 60 // service.config.round_minutes, most)
    latest: tuple[int | None, Snapshot, int, str] | None = None

    def update(cursor: int | None, snapshot: Snapshot) -> tuple[int, str]:
        """Clients that are up to date all get the same text, which is made once."""
        nonlocal latest
        if not (latest and latest[0] == cursor and latest[1] is snapshot):
            page = service.journal.page(cursor, first if cursor is None else most)
            latest = cursor, snapshot, page.cursor, _UPDATE.dump_json(Update(*page, *snapshot)).decode()
        return latest[2:]

    async def send(socket: WebSocket, cursor: int | None) -> None:
        sent, sent_at = None, 0.0
        with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):
            while True:
                snapshot = service.snapshot
                is_behind = cursor is None or cursor < snapshot.status.cursor
                if is_behind or snapshot is not sent or monotonic() - sent_at > _HEARTBEAT_S:
                    cursor, text = update(cursor, snapshot)
                    await asyncio.wait_for(socket.send_text(text), STALLED_S)
                    sent, sent_at = snapshot, monotonic()
                await asyncio.sleep(_LOOK_S)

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
