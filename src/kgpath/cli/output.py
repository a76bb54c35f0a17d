"""Handing a table over: on the terminal, as JSON, or in a file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kgpath.cli import options as opt
from kgpath.cli.printing import print_heading, print_json, records
from kgpath.support.messages import notice

if TYPE_CHECKING:
    import pandas as pd

    from kgpath.api.run import Run


@dataclass(frozen=True)
class OutputOptions:
    """A command calls `check` before any work, `check_against` once it has its run, and then `send`.

    One whose Python call checks and writes the file needs only `present`.
    """

    out: opt.Out = None
    overwrite: opt.Overwrite = False
    as_json: opt.Json = False

    def check(self, inputs: Iterable[object] = (), *, of_facts: bool = True) -> None:
        """Refuse an `--out` of an unknown format, or that is one of the command's `inputs`."""
        if self.out:
            from kgpath.api.outputs import check_table

            check_table(self.out, inputs, of_facts=of_facts)

    def check_against(self, run: "Run | None") -> None:
        """Refuse an `--out` that the run was trained on, or that would replace a file of the user's."""
        if self.out:
            from kgpath.api.outputs import check_file

            check_file(self.out, run, self.overwrite)

    def send(self, run: "Run", table: "pd.DataFrame", show: Callable[["pd.DataFrame"], None]) -> None:
        """Write the table if a file is asked for, and `present` it."""
        if self.out:
            run.write(table, self.out, overwrite=self.overwrite)
            notice(f"Wrote {len(table):,} rows to {self.out}.")
        self.present(table, show)

    def present(self, table: "pd.DataFrame", show: Callable[["pd.DataFrame"], None]) -> None:
        """`show` prints it for a reader, unless it has gone to a file or is wanted as JSON."""
        if self.as_json:
            print_json(records(table))
        is_shown = not (self.out or self.as_json)
        if is_shown:
            show(table)
        if len(table) and table.attrs.get("meaning"):
            tell = print_heading if is_shown else notice
            tell(table.attrs["meaning"])
