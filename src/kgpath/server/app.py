"""`kgpath.serve`."""

import gc
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from kgpath.api.run import Run, is_temporary, open_run
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import OverruledError, default_reviews
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError, WriteError
from kgpath.support.messages import notice

try:
    import uvicorn
    from fastapi import FastAPI, Request
    from fastapi.exceptions import RequestValidationError
    from fastapi.responses import FileResponse, JSONResponse
    from starlette.exceptions import HTTPException
except ImportError as error:
    raise InputError("Serving needs FastAPI and uvicorn. Install kgpath with its `serve` extra.") from error

from kgpath.server import asking, deciding, reviewing
from kgpath.server.guard import Guard, is_loopback
from kgpath.server.served import Switch, tell_of_other_decisions, warm_up
from kgpath.server.work import Threads, shortened

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
"""Windows may have others on record, which a browser refuses for a module."""

_GRACE_SECONDS = 3
"""How long Ctrl-C waits for the requests in progress."""

_ERROR_LENGTH = 1000
"""A message may quote the request. This leaves room for five suggested names that are long IRIs."""


def serve(
    run: Run | str | Path,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    reviews: str | Path | None = None,
    token: str | None = None,
    allow_host: str | Sequence[str] | None = None,
    trust: bool = False,
) -> None:
    """Answer HTTP requests about a run, and serve its review page, until interrupted.

    When another run takes the place of this one in its folder, later requests are answered from that.

    Args:
        port: 0 takes any that is free.
        reviews: The SQLite file for decisions. By default it is `RUN.reviews.sqlite`, beside the run.
        token: What a caller must know. By default it is `$KGPATH_TOKEN`. A host other than loopback needs one.
        allow_host: Further names under which the server is reached, as through a proxy.
    """
    token = token or os.environ.get("KGPATH_TOKEN")
    if not token and not is_loopback(host):
        raise InputError(
            f"Other machines can reach {host!r}, so it needs a token. Set KGPATH_TOKEN, or give {argument('token')}."
        )
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise InputError("The token must fit an HTTP header. Make it of ASCII letters, digits and punctuation.")
    run = run if isinstance(run, Run) else open_run(run, trust=trust)
    if reviews is None and is_temporary(run):
        raise InputError(
            f"This run is not saved, so decisions on it would be lost. Save it, or give {argument('reviews')}."
        )
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another {argument('port')} or {argument('host')}."
        ) from error
    with listening:
        decisions = Reviews(Path(reviews or default_reviews(run.path)))
        app = application(run, decisions, host=host, token=token, names=listed(allow_host))
        warm_up(run)
        gc.freeze()  # or every sweep of a request's rows would go through the libraries and the run as well
        shown_host = f"[{host}]" if ":" in host else host
        address = f"http://{shown_host}:{listening.getsockname()[1]}"
        notice(f"Serving {run.path} at {address}/ until Ctrl-C. Decisions are kept in {decisions.path}.")
        tell_of_other_decisions(app.state.switch.served)
        del run  # so that it is freed once another has taken its place
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS, ws="none")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listening])


def application(
    run: Run, reviews: Reviews, *, host: str = "127.0.0.1", token: str | None = None, names: Sequence[str] = ()
) -> FastAPI:
    """The routes and the page, behind the `Guard`."""
    # FastAPI's own pages of documentation load their scripts from the internet.
    app = FastAPI(title="kgpath", version=version("kgpath"), docs_url=None, redoc_url=None)
    threads = Threads()
    app.state.switch = Switch(run, reviews, threads)
    app.add_middleware(Guard, host=host, names=names, token=token)
    for kind in (InputError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _as_error)
    app.include_router(asking.routes(reviews, threads))
    app.include_router(deciding.decision_routes())
    app.include_router(deciding.step_routes())
    app.include_router(reviewing.browsing_routes(reviews, threads))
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
            message = f"{_main_fault(error)}. /openapi.json lists what each route takes."
        case HTTPException():
            status = error.status_code
            message = f"{error.detail}. /openapi.json lists the routes."
        case OverruledError():
            status = 409
            message = str(error)
        case InputError():
            status = 500 if isinstance(error, WriteError) else 400
            message = str(error)
        case _:
            status = 500
            message = "kgpath has a fault. Its output on the server says where."
    return JSONResponse({"error": shortened(message, _ERROR_LENGTH)}, status)


def _main_fault(error: RequestValidationError) -> str:
    """A body may have several forms, and each gives a fault. The deepest is that of the form that was meant."""
    fault = max(error.errors(), key=lambda fault: len(fault["loc"]) + (fault["type"] == "too_long"))
    where = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
    return f"{where[:80]}: {fault['msg']}"
