"""From the counts of a query's edge type to its computed tables. The same lines run on arrays and on tensors.

h_r  = features_r A + summary B + b                      for each row r
h_r += relu([h_r, h_inverse(r), h_q] U + c) V            twice, on normalised rows
the vectors of r are linear in h_r, and those of the query's type q in h_q
"""

from typing import Any, Generic, NamedTuple

import numpy as np

from kgpath.members.flow.computed import TypeTables
from kgpath.members.flow.counts.profile import Profile
from kgpath.members.flow.counts.rules import OWN_ROW
from kgpath.members.flow.weights import Table
from kgpath.numerics.alignment import aligned

_EPSILON = 1e-5


class Encoder(NamedTuple, Generic[Table]):
    """For rows of H numbers, and K blocks of inner width M.

    Attributes:
        by_feature: `[FEATURES, H]`, with the bias `shift` `[H]`.
        by_summary: `[SUMMARY, H]`.
        by_self: `[K, H, M]`, like `by_inverse` and `by_asked`, with the bias `inner_shift` `[K, M]`.
        back: `[K, M, H]`.
        to_own: `[H, vectors * D]`, with the bias `own_shift` `[vectors, D]`.
        to_row: Likewise, with `row_shift`.
    """

    by_feature: Table
    by_summary: Table
    shift: Table
    by_self: Table
    by_inverse: Table
    by_asked: Table
    inner_shift: Table
    back: Table
    to_own: Table
    own_shift: Table
    to_row: Table
    row_shift: Table


def encode(encoder: Encoder, features: Any, summary: Any, owner: Any, own_rows: Any, inverse: Any) -> tuple[Any, Any]:
    """`Computed.own` and `Computed.by_row` of Q edge types that have P rows in all.

    Args:
        features: `[P, FEATURES]`.
        summary: `[Q, SUMMARY]`.
        owner: Which of the Q has each row, `[P]`.
        own_rows: Each type's own row, `[Q]`.
        inverse: The row of each row's inverse, `[P]`.
    """
    state = features @ encoder.by_feature + (summary @ encoder.by_summary + encoder.shift)[owner]
    for block in range(len(encoder.back)):
        normed = _normalised(state)
        of_asked = normed[own_rows] @ encoder.by_asked[block] + encoder.inner_shift[block]
        inner = normed @ encoder.by_self[block] + normed[inverse] @ encoder.by_inverse[block] + of_asked[owner]
        state = state + inner.clip(min=0) @ encoder.back[block]
    normed = _normalised(state)
    own = (normed[own_rows] @ encoder.to_own).reshape(-1, *encoder.own_shift.shape) + encoder.own_shift
    by_row = (normed @ encoder.to_row).reshape(-1, *encoder.row_shift.shape) + encoder.row_shift
    return own, by_row


def tables_of(encoder: Encoder[np.ndarray], profile: Profile) -> TypeTables:
    """Those of one edge type."""
    rows = np.arange(len(profile.features))
    own, by_row = encode(encoder, profile.features, profile.summary[None], [0], [OWN_ROW], rows ^ 1)
    return TypeTables(aligned(own[0]), aligned(by_row), profile.rules.edge_types)


def _normalised(state: Any) -> Any:
    """Each row, divided by its root mean square."""
    return state * ((state * state).mean(1)[:, None] + _EPSILON) ** -0.5
