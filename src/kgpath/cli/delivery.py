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
        overwrite: bool,
        as_json: bool,
        show: Callable[["pd.DataFrame"], None],
        inputs: Sequence[object] = (),
        of_facts: bool = True,
    ) -> None:
        self.out = out
        self.overwrite = overwrite
        self.as_json = as_json
        self.show = show
        if out:
            from kgpath.api.outputs import check_table

            check_table(out, inputs, of_facts=of_facts)

    def before_training_on(self, source: str) -> None:
        """If `source` is a graph, its run comes too late to be waited for."""
        from kgpath.api.outputs import check_file
        from kgpath.storage.folder import is_run

        if self.out and not is_run(Path(source).expanduser()):
            check_file(self.out, None, self.overwrite)

    def of(self, run: "Run") -> "Run":
        """Name the run that the table will come from."""
        from kgpath.api.outputs import check_file

        self.run = run
        if self.out:
            check_file(self.out, run, self.overwrite)
        return run

    def send(self, table: "pd.DataFrame") -> None:
        meaning = table.attrs.get("meaning") if len(table) else None
        if self.out:
            self.run.write(table, self.out, overwrite=self.overwrite)
            notice(f"Wrote {len(table):,} rows to {self.out}.")
        if self.as_json:
            output.print_json(output.records(table))
        elif not self.out:
            self.show(table)
        if meaning:
            (notice if self.out or self.as_json else output.print_heading)(meaning)
