"""A table of duplicates in the forms that people review, and that `merge` reads back."""

from pathlib import Path

import numpy as np
import pandas as pd

from kgpath.graph.dataset import Dataset
from kgpath.io.pairs import read_pairs
from kgpath.io.pairs.sources import DIFFERENT_FROM, EQUIVALENT_PROPERTY, INVERSE_OF, SAME_AS
from kgpath.io.reading import Reading
from kgpath.io.report import Triple, counted
from kgpath.support.messages import notice


def with_reasons_as_text(table: pd.DataFrame, separator: str) -> pd.DataFrame:
    """The lists under `for` and `against` as text, for a spreadsheet."""

    def text(reasons: object) -> object:
        return separator.join(map(str, reasons)) if isinstance(reasons, list | tuple | np.ndarray) else reasons

    return table.assign(**{name: [text(cell) for cell in table[name]] for name in ("for", "against") if name in table})


def owl_statements(table: pd.DataFrame, data: Dataset, path: Path) -> list[Triple]:
    """What the table decides, by the keys of the data."""
    if not len(table):
        return []
    decided = read_pairs(table, data, Reading(), with_unknown=True, must_match=False)
    if decided.unlikely:
        notice(
            f"RDF has no place for probabilities, so {path} also asserts the "
            f"{counted(decided.unlikely, 'pair')} listed as less likely than 50%."
        )
    statements = []
    kinds = ((decided.entities, data.entities, SAME_AS), (decided.relations, data.relations, EQUIVALENT_PROPERTY))
    for pairs, names, same in kinds:
        keys = [*names.keys, *pairs.unknown]
        pairs = pairs.standing()
        # A row without a known name is of both kinds, and is written as one of entities.
        pairs = pairs.take((pairs.ids.min(1) < len(names)) | (same == SAME_AS) | pairs.is_inverse)
        predicates = np.where(pairs.is_accepted, np.where(pairs.is_inverse, INVERSE_OF, same), DIFFERENT_FROM)
        for (first, second), predicate in zip(pairs.ids.tolist(), predicates.tolist(), strict=True):
            statements.append((keys[first], predicate, keys[second]))
    return statements
