"""The command that keeps a run open for HTTP requests."""

import atexit
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, NoReturn

from typer import Option

import kgpath
from kgpath.cli import options as opt


def serve(
    run: opt.RunFolder,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    reviews: Annotated[
        Path | None, Option(metavar="FILE", help="Where decisions are kept. Default: RUN.reviews.sqlite.")
    ] = None,
    token: Annotated[str | None, Option(help="What a caller must know. Default: $KGPATH_TOKEN.")] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A further name under which the server is reached. Repeats.")
    ] = None,
    trust: opt.Trust = False,
    mcp: Annotated[
        bool, Option("--mcp", help="Give an assistant the questions as MCP tools, on standard input and output.")
    ] = False,
) -> None:
    """Serve an HTTP API for a run, and a page for reviewing its facts."""
    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, signal.default_int_handler)
    kgpath.serve(run, host=host, port=port, reviews=reviews, token=token, allow_host=allow_host, trust=trust, mcp=mcp)
    _exit_now()


def _exit_now() -> NoReturn:
    """Clear up as an exit does, but wait for no thread: one step of a list or of an answer can take minutes."""
    atexit._run_exitfuncs()
    sys.stderr.flush()
    os._exit(0)


COMMANDS = (serve,)
