"""The gradient of ComplEx's loss, written out so that the table of scores is made once and read twice.

With s(q, e) = Re <head, edge type, conj(e)> (Trouillon et al. 2016), each answer a of a query q adds

    -log softmax_e(s(q, e) + offset_e)[a] + n3 (|head|^3 + |edge type|^3 + |a|^3)

where e goes over the batch's entities, and |z|^3 sums the cubed moduli (Lacroix et al. 2018, section 4.3).
A vector has each real part beside its imaginary part, as in PyKEEN.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from kgpath.embeddings.complex.batches import Batch

_PADDED_TO = 64
"""The candidates' number is rounded up to a multiple of this, since oneDNN compiles a product for each new shape."""


def gradients(
    entities: Tensor, edge_types: Tensor, batch: Batch, offsets: Tensor, n3: float, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """Of the batch's vectors: `entities` `[K, 2 dim]` and `edge_types` `[T, 2 dim]`, in the same shapes.

    Args:
        offsets: What is added to each candidate's score, `[K]`.
        dtype: Of the matrix products.
    """
    head, edge_type, query, answer = (torch.from_numpy(ids).to(entities.device) for ids in batch[2:])
    answer_counts = query.bincount().float()
    heads = entities.index_select(0, head)
    types = edge_types.index_select(0, edge_type)
    queries = _times(heads, types)

    padding = -len(entities) % _PADDED_TO
    candidates = pad(entities.to(dtype), (0, 0, 0, padding))
    offsets = pad(offsets.to(dtype), (0, padding), value=-torch.inf)
    errors = torch.addmm(offsets, queries.to(dtype), candidates.T).softmax(1)
    errors[query, answer] -= answer_counts.reciprocal().to(dtype)[query]

    of_queries = (errors @ candidates).float().mul_(answer_counts[:, None])
    of_entities = (errors.T @ queries.mul_(answer_counts[:, None]).to(dtype))[: len(entities)].float()
    of_entities.index_add_(0, head, _times(of_queries, types, conjugate=True))
    of_types = torch.zeros_like(edge_types).index_add_(0, edge_type, _times(of_queries, heads, conjugate=True))

    entity_uses = torch.cat([head[query], answer]).bincount()
    _add_n3(of_entities, entities, n3 * entity_uses)
    _add_n3(of_types, edge_types, n3 * edge_type[query].bincount())
    return of_entities, of_types


def _times(first: Tensor, second: Tensor, conjugate: bool = False) -> Tensor:
    """The complex product, if asked with the conjugate of the second."""
    factor = second.view(torch.complex64)
    return (first.view(torch.complex64) * (factor.conj() if conjugate else factor)).view(torch.float32)


def _add_n3(gradient: Tensor, vectors: Tensor, weights: Tensor) -> None:
    """Add the gradient of each row's weight times its |z|^3, which is 3 |z| z."""
    squares = vectors * vectors
    factors = (squares[:, ::2] + squares[:, 1::2]).sqrt_().mul_(3 * weights[:, None])
    gradient.addcmul_(vectors, torch.complex(factors, factors).view(torch.float32))
