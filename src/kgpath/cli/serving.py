"""The command that keeps a run open for HTTP requests."""

from pathlib import Path
from typing import Annotated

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
) -> None:
    """Serve an HTTP API for a run, and a page for reviewing its facts."""
    kgpath.serve(run, host=host, port=port, reviews=reviews, token=token, allow_host=allow_host, trust=trust)


COMMANDS = (serve,)
