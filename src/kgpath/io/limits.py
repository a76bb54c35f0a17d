"""How much kgpath will read. Each limit is far above real use, and stops a mistake before memory does."""

from dataclasses import dataclass
from typing import NoReturn

from kgpath.support.errors import InputError


@dataclass
class Limit:
    """The most of something that an input may have."""

    most: int
    unit: str
    remedy: str

    def check(self, origin: object, count: int) -> None:
        if count > self.most:
            self.refuse(origin)

    def refuse(self, origin: object) -> NoReturn:
        raise InputError(f"{origin} is over the limit of {self.most:,} {self.unit}. {self.remedy}") from None


_CUT = "Keep only the relations and columns that you need."

FILE_BYTES = Limit(8 * 2**30, "bytes after decompression", _CUT)
LINE_BYTES = Limit(2**20, "bytes a line", "Check that it is a table with one row a line.")
ROWS = Limit(150_000_000, "rows", _CUT)
COLUMNS = Limit(100_000, "columns", "Check that it is a table with one row a line.")
FACTS = Limit(150_000_000, "facts", _CUT)
WORKBOOK_BYTES = Limit(2**30, "bytes in a workbook after decompression", "Save the sheet as CSV.")
WORKBOOK_CELLS = Limit(20_000_000, "cells in a workbook", "Save the sheet as CSV.")
QUERY_BYTES = Limit(8 * 2**30, "bytes of memory for a query", "Check its joins, or filter before them.")
QUERY_SECONDS = Limit(600, "seconds for a query", "Check its joins and its recursion.")
REPLY_SECONDS = Limit(120, "seconds for a reply", "Ask for less with a query, or export the graph to a file.")
# A fact, its direction and its label are sorted as one 64-bit number.
TRIPLES = Limit(2**60, "possible facts (entities squared, times relations)", "Check the order of the columns.")
