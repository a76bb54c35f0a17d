"""The `kgpath` command: arguments in, tables out. Heavy libraries load only when a command needs them.

A command is a function in one of the modules below, listed in that module's `COMMANDS`.
"""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Annotated

import typer
from tqdm import tqdm

import kgpath
from kgpath.cli import (
    asking,
    constraining,
    curating,
    experimenting,
    forecasting,
    learning,
    matching,
    reproducing,
    serving,
    updating,
    viewing,
)
from kgpath.cli.groups import with_groups_spelled_out
from kgpath.io.addresses import is_address
from kgpath.support.arguments import argument, with_flags
from kgpath.support.errors import FailedRelationsError, InputError, machine_limits
from kgpath.support.messages import logger, printable

app = typer.Typer(
    help="Find the facts that a knowledge graph is missing, and the paths behind each one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_MODULES = (
    learning,
    curating,
    matching,
    constraining,
    forecasting,
    updating,
    asking,
    viewing,
    serving,
    experimenting,
    reproducing,
)
for _module in _MODULES:
    for _command in _module.COMMANDS:
        app.command()(with_groups_spelled_out(_command))


def _print_version(asked: bool) -> None:
    if asked:
        print("kgpath", kgpath.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None: ...


def _worded(message: str) -> str:
    """The library names Python arguments. Here they become flags, of which two are named otherwise."""
    message = message.replace(argument("path"), "--out")
    message = message.replace("graph=kgpath.load(..., columns=...)", "--graph-columns")
    return with_flags(message)


class _NoticePrinter(logging.Handler):
    """Prints notices as plain lines that leave progress bars whole."""

    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(_worded(record.getMessage()), file=sys.stderr)


@contextmanager
def _notices_on_stderr() -> Iterator[None]:
    printer = _NoticePrinter()
    logger.addHandler(printer)
    try:
        yield
    finally:
        logger.removeHandler(printer)


def _leading() -> AbstractContextManager[bool]:
    """Under torchrun, only the first process runs the command."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return nullcontext(True)
    from kgpath.members.flow.data_parallel import process_group

    return process_group()


def _with_empty_queries(arguments: list[str]) -> list[str]:
    """`--sparql` may come without its query, and Typer has no option whose value is optional."""
    completed = []
    for word, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        is_bare = word == "--sparql" and (following.startswith("-") or is_address(following))
        completed.append("--sparql=" if is_bare else word)
    return completed


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with 0 if it is done, 2 for bad input and 1 for a fault."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Sweeping the objects of the libraries, as they are imported and at the end, is a fifth of a short command.
        # They are about half of this many.
        gc.set_threshold(400_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # Windows gives redirected output a code page that lacks most names.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with _notices_on_stderr(), machine_limits(), _leading() as is_leading:
            if is_leading:
                app(_with_empty_queries(arguments), prog_name="kgpath")
    except (InputError, FailedRelationsError) as error:
        lines = _worded(str(error)).split("\n")
        print("Error:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
