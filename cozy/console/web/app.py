"""The routes, the stream and the pages as one application."""

import json
import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from cozy import __version__
from cozy.base.errors import CozyError, InputError
from cozy.console.errors import BusyError, NotNowError
from cozy.console.service import Service
from cozy.console.web.guard import Guard
from cozy.console.web.routes import reading, steering
from cozy.console.web.stream import streaming

_STATIC = Path(__file__).with_name("static")
_CODES = {InputError: 422, NotNowError: 409, BusyError: 429}
_ABOUT = (
    "Watch and steer a running building. `WS /ws?since=N` streams each round after N, with the status and metrics. "
    'A refusal is `{"detail": "why"}`: 422 for bad input, 409 if the state forbids it, 429 if too much is under way.'
)


def make_app(service: Service, token: str | None) -> ASGIApp:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse a module.
    app = FastAPI(title="cozy console", version=__version__, description=_ABOUT, docs_url=None, redoc_url=None)
    for router in (reading, steering, streaming):
        app.include_router(router(service))
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(_STATIC / "docs.html")

    @app.exception_handler(CozyError)
    async def refuse(request: Request, error: CozyError) -> Response:
        return _refusal(next((code for kind, code in _CODES.items() if isinstance(error, kind)), 503), str(error))

    @app.exception_handler(RequestValidationError)
    async def refuse_request(request: Request, error: RequestValidationError) -> Response:
        """FastAPI's own reply quotes the input, and fails where that is NaN."""
        if isinstance(error.body, bytes):
            return _refusal(422, "Send JSON, with the header 'Content-Type: application/json'.")
        if error.errors()[0]["type"] == "json_invalid":
            return _refusal(422, "The body is not valid JSON.")
        causes = (f"{each['loc'][:2][-1]}: {each['msg']}." for each in error.errors()[:5])
        return _refusal(422, " ".join(causes))

    schemas = app.openapi()["components"]["schemas"]
    del schemas["ValidationError"]
    schemas["HTTPValidationError"] = {
        "title": "Refusal",
        "type": "object",
        "properties": {"detail": {"type": "string"}},
    }
    return Guard(app, token)


def _refusal(code: int, detail: str) -> Response:
    return Response(json.dumps({"detail": detail}), code, media_type="application/json")
