"""The HTTP routes and the page."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.exceptions import HTTPException

from kgpath.api.run import Run
from kgpath.server import asking, deciding, reviewing, updating
from kgpath.server.guard import Guard
from kgpath.server.questions import Answerer
from kgpath.server.served import ServedRun, Switch
from kgpath.server.work import FAULT, BusyError, StoppedError, main_fault, shortened
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import OverruledError
from kgpath.support.errors import InputError, WriteError

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
"""Windows may have others on record, which a browser refuses for a module."""


def application(
    run: Run, reviews: Reviews, *, host: str = "127.0.0.1", token: str | None = None, names: Sequence[str] = ()
) -> FastAPI:
    """The routes and the page, behind the `Guard`. Its `state.stop_work()` ends any list and any update."""
    # FastAPI's own pages of documentation load their scripts from the internet.
    app = FastAPI(title="kgpath", version=version("kgpath"), docs_url=None, redoc_url=None)
    answerer = Answerer()
    switch = Switch(run, partial(ServedRun, reviews=reviews), answerer.lists.forget)
    updates = updating.Updates(switch)

    def stop_work() -> None:
        answerer.lists.stop()
        updates.stop()

    app.state.switch = switch
    app.state.stop_work = stop_work
    app.add_middleware(Guard, host=host, names=names, token=token)
    for kind in (InputError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _as_error)
    app.include_router(asking.routes(answerer))
    app.include_router(deciding.decision_routes())
    app.include_router(deciding.step_routes())
    app.include_router(updating.routes(updates, switch, answerer.threads))
    app.include_router(reviewing.routes(answerer))
    files = {file.name: file for file in _PAGE.iterdir() if file.suffix in _TYPES}

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    @app.get("/page/{name}", include_in_schema=False)
    async def page(name: str = "index.html") -> FileResponse:
        if name not in files:
            raise HTTPException(404)
        return FileResponse(files[name], media_type=_TYPES[files[name].suffix])

    return app


async def _as_error(_: Request, error: Exception) -> JSONResponse:
    match error:
        case RequestValidationError():
            status = 422
            message = f"{main_fault(error.errors())}. /openapi.json lists what each route takes."
        case HTTPException():
            status = error.status_code
            message = f"{error.detail}. /openapi.json lists the routes."
        case StoppedError():
            status = 503
            message = str(error)
        case OverruledError() | BusyError():
            status = 409
            message = str(error)
        case InputError():
            status = 500 if isinstance(error, WriteError) else 400
            message = str(error)
        case _:
            status = 500
            message = FAULT
    return JSONResponse({"error": shortened(message)}, status)
