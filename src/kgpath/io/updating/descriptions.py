"""What a run knows of its entities, carried over to its next graph."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.attributes import Attributes
from kgpath.graph.names import Names
from kgpath.graph.strings import attribute_names, in_order
from kgpath.io.transfer import trained_ids
from kgpath.numerics.arrays import Ints


def described_like(new: Names, old: Names) -> Names:
    """The `new` entities, with their ids among the `old`, and with each whole column that only those have.

    A column's file may be gone, and a member has learned from it. A single value that is gone was deleted.
    An unchanged text keeps its vector.
    """
    trained_as = trained_ids(new, old)
    names = replace(
        new,
        labels=_inherited(old.labels, trained_as) if new.labels is None else new.labels,
        types=_inherited(old.types, trained_as) if new.types is None else new.types,
        trained_as=trained_as,
    )
    earlier = old.attributes.take(trained_as)
    attributes = _completed(new.attributes, earlier)
    names = replace(names, attributes=attributes)
    if earlier.model and earlier.vectors is not None:
        before = np.array(_inherited(old.to_encode.texts, trained_as), object)
        is_same = np.equal(np.array(names.to_encode.texts, object), before)
        attributes = replace(attributes, vectors=earlier.vectors * is_same[:, None], model=earlier.model)
    elif earlier.vectors is None:  # the run has no use for any
        attributes = replace(attributes, vectors=None, model="")
    return replace(names, attributes=attributes)


def _inherited(column: Sequence[str] | None, ids: Ints) -> list[str] | None:
    return None if column is None else [column[entity] if entity >= 0 else "" for entity in ids.tolist()]


def _completed(new: Attributes, earlier: Attributes) -> Attributes:
    """The `new` attributes, with the columns that only the `earlier` ones of the same entities have."""
    given = pa.array(attribute_names(new.strings), pa.large_string())
    lacking = earlier.strings.filter(pc.invert(pc.is_in(earlier.strings["attribute"], given)))
    return Attributes(
        texts=earlier.texts if new.texts is None else new.texts,
        vectors=earlier.vectors if new.vectors is None else new.vectors,
        numbers={**earlier.numbers, **new.numbers},
        dates=new.dates | (earlier.dates - new.numbers.keys()),
        typed=earlier.typed,
        strings=in_order(pa.concat_tables([new.strings, lacking])) if len(lacking) else new.strings,
    )
