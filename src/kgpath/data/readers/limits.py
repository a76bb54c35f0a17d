"""How much kgpath will read. Each limit is far above real use, and stops a mistake before memory does."""

from dataclasses import dataclass

from kgpath.support.errors import InputError


@dataclass
class Limit:
    """The most of something that an input may have."""

    most: int
    unit: str
    remedy: str

    def check(self, origin: object, count: int) -> None:
        if count > self.most:
            raise InputError(f"{origin} is over the limit of {self.most:,} {self.unit}. {self.remedy}")


_CUT = "Keep only the relations and columns that you need."

FILE_BYTES = Limit(8 * 2**30, "bytes after decompression", _CUT)
LINE_BYTES = Limit(2**20, "bytes a line", "Check that it is a table with one row a line.")
ROWS = Limit(150_000_000, "rows", _CUT)
FACTS = Limit(150_000_000, "facts", _CUT)
WORKBOOK_BYTES = Limit(2**30, "bytes in a workbook after decompression", "Save the sheet as CSV.")
WORKBOOK_CELLS = Limit(20_000_000, "cells in a workbook", "Save the sheet as CSV.")
# A fact, its direction and its label are sorted as one 64-bit number.
TRIPLES = Limit(2**60, "possible facts (entities squared, times relations)", "Check the order of the columns.")
