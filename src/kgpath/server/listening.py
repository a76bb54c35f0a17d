"""An HTTP server on a thread of its own, so that it runs the same in a script, a terminal and a notebook."""

import socket
import threading
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

_GRACE_SECONDS = 3
"""How long stopping waits for the requests in progress."""

_WAKING_SECONDS = 0.5
"""On Windows, Ctrl-C is not noticed during a wait."""


def listening_socket(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another {argument('port')} or {argument('host')}."
        ) from error
    # Connections inherit it. Without it a body waits 40 ms for its headers to be acknowledged. asyncio sets it only
    # on sockets that name their protocol, which this one does not.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


class Server:
    """What `kgpath.serve` returns.

    Attributes:
        url: The address of its page.
    """

    def __init__(self, app: ASGIApp, host: str, listening: socket.socket, stop_work: Callable[[], None]) -> None:
        shown_host = f"[{host}]" if ":" in host else host
        self.url = f"http://{shown_host}:{listening.getsockname()[1]}/"
        config = uvicorn.Config(
            app, log_config=None, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS, ws="none"
        )
        self._uvicorn = uvicorn.Server(config)
        self._stop_work = stop_work
        self._has_stopped = threading.Event()
        threading.Thread(target=self._serve, args=(listening,), daemon=True).start()

    def __repr__(self) -> str:
        return f"Server({self.url!r}{', stopped' * self._has_stopped.is_set()})"

    def wait(self) -> None:
        """Return once it has stopped."""
        while not self._has_stopped.wait(_WAKING_SECONDS):
            pass

    def stop(self) -> None:
        """End any list or update that is being made, let other requests finish, and free the port."""
        self._stop_work()
        self._uvicorn.should_exit = True
        self.wait()

    def _serve(self, listening: socket.socket) -> None:
        try:
            with listening:
                self._uvicorn.run([listening])
        finally:
            self._has_stopped.set()
