"""`kgpath.serve`."""

import asyncio
import gc
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from kgpath.api.run import Run, is_temporary, open_run
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import default_reviews
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

try:
    from kgpath.server.application import application
    from kgpath.server.guard import is_loopback, proxy_addresses
    from kgpath.server.listening import Server, listening_socket
    from kgpath.server.served import warm_up
except ModuleNotFoundError as error:
    raise InputError(f"Serving needs {error.name}. Install kgpath with its `serve` extra.") from error

_in_background: dict[tuple[str, int], Server] = {}
"""By host and port, so that a notebook's cell can be run again."""


def serve(
    run: Run | str | Path,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    reviews: str | Path | None = None,
    token: str | None = None,
    allow_host: str | Sequence[str] | None = None,
    trust: bool = False,
    mcp: bool = False,
) -> Server | None:
    """Answer HTTP requests about a run, and serve its review page, until interrupted.

    When another run takes the place of this one in its folder, later requests are answered from that.

    Args:
        port: 0 takes any that is free.
        reviews: The SQLite file for decisions. By default it is `RUN.reviews.sqlite`, beside the run.
        token: What a caller must know. By default it is `$KGPATH_TOKEN`. A host other than loopback needs one.
        allow_host: Further names under which the server is reached, as through a proxy. One may have a port.
        mcp: Whether to answer an assistant instead, with MCP tools on standard input and output, until that ends.

    Returns:
        Nothing, once it is interrupted. But where an event loop is running, as in a notebook, it returns at once and
        serves in the background. The `Server` has its `url`, and `stop()`. A later one on the same port stops it.
    """
    if mcp:
        if (host, port) != ("127.0.0.1", 8000) or token or allow_host:
            raise InputError(
                f"With {argument('mcp', True)} nothing listens on a port. Leave out {argument('host')}, "
                f"{argument('port')}, {argument('token')} and {argument('allow_host')}."
            )
        _serve_tools(_opened(run, trust), reviews)
        return None

    token = _checked_token(token, host)
    names = listed(allow_host)
    proxy_addresses(names)  # so that a slip costs no opening
    run = _opened(run, trust)
    if reviews is None and is_temporary(run):
        raise InputError(
            f"This run is not saved, so decisions on it would be lost. Save it, or give {argument('reviews')}."
        )
    if earlier := _in_background.pop((host, port), None):
        earlier.stop()
    with ExitStack() as on_failure:
        listening = on_failure.enter_context(listening_socket(host, port))
        decisions = Reviews(Path(reviews or default_reviews(run.path)))
        app = application(run, decisions, host=host, token=token, names=names)
        warm_up(app.state.switch.served.run)
        bound_port = listening.getsockname()[1]
        server = Server(app, host, listening, app.state.stop_work)
        on_failure.pop_all()
    until = "its stop() is called" if _is_in_event_loop() else "Ctrl-C"
    try:
        notice(f"Serving {run.path} at {server.url} until {until}. Decisions are kept in {decisions.path}.")
        app.state.switch.served.announce()
        if _is_in_event_loop():
            _in_background[host, bound_port] = server
            return server
        del run  # so that it is freed once another has taken its place
        gc.freeze()  # or every sweep of a request's rows would go through the libraries and the run as well
        server.wait()
    except KeyboardInterrupt:
        server.stop()
    return None


def _opened(run: Run | str | Path, trust: bool) -> Run:
    return run if isinstance(run, Run) else open_run(run, trust=trust)


def _checked_token(token: str | None, host: str) -> str | None:
    token = token or os.environ.get("KGPATH_TOKEN")
    if not token and not is_loopback(host):
        raise InputError(
            f"Other machines can reach {host!r}, so it needs a token. Set KGPATH_TOKEN, or give {argument('token')}."
        )
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise InputError("The token must fit an HTTP header. Make it of ASCII letters, digits and punctuation.")
    return token


def _serve_tools(run: Run, reviews: str | Path | None) -> None:
    if _is_in_event_loop():
        raise InputError("The tools need a process of their own. Have the assistant start `kgpath serve RUN --mcp`.")
    try:
        from kgpath.server.tools import Tools
    except ModuleNotFoundError as error:
        raise InputError(f"The tools need {error.name}. Install kgpath with its `serve` extra.") from error
    if reviews is not None:
        Reviews(Path(reviews), read_only=True)  # it says if the file is missing, or of another kind
    tools = Tools(run, Path(reviews or default_reviews(run.path)).expanduser())
    del run
    with suppress(KeyboardInterrupt):
        tools.serve()


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
