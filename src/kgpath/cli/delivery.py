"""Handing a table over: on the terminal, as JSON, or in a file."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kgpath.cli import output
from kgpath.support.messages import notice

if TYPE_CHECKING:
    import pandas as pd

    from kgpath.api.run import Run


class Delivery:
    """The output's name is checked before any work: against the command's `inputs`, and then against its run."""

    def __init__(
        self,
        out: Path | None,
        as_json: bool,
        show: Callable[["pd.DataFrame"], None],
        inputs: Sequence[object] = (),
        of_facts: bool = True,
    ) -> None:
        self.out, self.as_json, self.show = out, as_json, show
        if out:
            from kgpath.api.outputs import check_table

            check_table(out, inputs, of_facts=of_facts)

    def of(self, run: "Run") -> "Run":
        """Name the run that the table will come from."""
        from kgpath.api.outputs import check_file

        self.run = run
        if self.out:
            check_file(self.out, run)
        return run

    def send(self, table: "pd.DataFrame") -> None:
        meaning = table.attrs.get("meaning") if len(table) else None
        if self.out:
            self.run.write(table, self.out)
            notice(f"Wrote {len(table):,} rows to {self.out}.")
        if self.as_json:
            output.print_json(output.records(table))
        elif not self.out:
            self.show(table)
        if meaning:
            (notice if self.out or self.as_json else output.print_heading)(meaning)
