"""A real HTTP server on loopback that answers as a model would, or as badly as a test asks."""

import json
import re
import socket
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "sk-test-4f9a0c71d2e8b6a35"
MODEL = "stub:1b"


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def situation(self):
        return self.body["messages"][-1]["content"]

    @property
    def key(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")


def says(content):
    return sends(200, {"model": "/home/me/stub.gguf", "choices": [{"message": {"content": content}}]})


def calls(*made):
    """Each call is a name, and arguments as data or as the text to send."""
    functions = [
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)} for name, given in made
    ]
    listed = [{"id": uuid.uuid4().hex, "type": "function", "function": function} for function in functions]
    return sends(200, {"choices": [{"message": {"content": None, "tool_calls": listed}}]})


def picks(label, reason="Because."):
    return says(json.dumps({"reason": reason, "label": label}))


def fails(status, message="Trouble.", headers=None):
    return sends(status, {"error": {"message": message}}, headers)


def sends(status, body, headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()

    def act(handler):
        handler.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(data)} | (headers or {})
        ).items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(data)

    return act


def hangs(handler):
    handler.server.stopping.wait()


def hangs_up(handler):
    handler.connection.shutdown(socket.SHUT_RDWR)


def streams(start, piece, pause_s):
    def act(handler):
        handler.wfile.write(start)
        while not handler.server.stopping.wait(pause_s):
            handler.wfile.write(piece)

    return act


drips = streams(b"HTTP/1.0 200 OK\r\n\r\n", b" ", 0.02)
drips_headers = streams(b"HTTP/1.0 200 OK\r\nX-Slow: ", b"a", 0.02)
floods = streams(b"HTTP/1.0 200 OK\r\n\r\n", b"x" * 65536, 0)


def sensible(request):
    """Side with the largest group, which is named first."""
    return picks(re.search(r"feels? ([a-z ]+)\.", request.situation)[1])


def in_turn(*acts):
    """Each act once, and the last from then on."""
    left = list(acts)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class Stub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.lists = sensible, sends(200, {"data": [{"id": MODEL}]})
        self.requests, self.stopping = [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with suppress(OSError):
            self.server.lists(self)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        with suppress(OSError):
            self.server.answer(request)(self)

    def log_message(self, *arguments):
        pass


@contextmanager
def closed_port():
    """A URL whose port is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"
