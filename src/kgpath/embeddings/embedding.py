"""A pretrained model's weights, usable without torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kgpath.embeddings.settings import EmbeddingSettings, ModelName
from kgpath.numerics.arrays import Floats, Ints
from kgpath.support.stored import Arrays, read_arrays, write_arrays

if TYPE_CHECKING:
    from pykeen.models import ERModel

# PyKEEN's names for the two main tables.
ENTITIES = "entity_representations.0._embeddings.weight"
RELATIONS = "relation_representations.0._embeddings.weight"


@dataclass(frozen=True, eq=False)
class Embedding:
    """The weights of one PyKEEN model.

    It covers the entities that have a training fact. Those have the lowest ids of a `Dataset`.

    Attributes:
        weights: The model's state dict.
        seconds: How long its training took.
    """

    name: ModelName
    settings: EmbeddingSettings
    weights: Arrays
    seconds: float

    def __repr__(self) -> str:
        return f"Embedding({self.name!r}, {len(self.entities):,} entities, dim={self.settings.dim})"

    @property
    def entities(self) -> Floats:
        """`[trained entities, dim]`."""
        return self.weights[ENTITIES]

    @property
    def edge_types(self) -> Floats:
        """`[2 * relations, dim]`."""
        return self.weights[RELATIONS]

    def entity_table(self, entities: int, relation: int) -> Floats:
        """Every entity's vector as `relation` sees it, zero for the untrained, `[entities, dim]`.

        TransD projects it: e + r_p (e_p . e) (AttnPath, equation 1), clamped to the unit ball as in PyKEEN.
        """
        vectors = self.entities
        if self.name == "transd":
            shift = np.einsum("nd,nd->n", vectors, self.weights["entity_representations.1._embeddings.weight"])
            axis = self.weights["relation_representations.1._embeddings.weight"][2 * relation]
            vectors = vectors + shift[:, None] * axis
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
        return np.pad(vectors, ((0, entities - len(vectors)), (0, 0)))

    def laid_over(self, weights: Arrays, old_ids: Ints) -> Arrays:
        """The starting `weights` of a changed graph, with its own for all but new entities and new relations.

        Args:
            old_ids: The id that each entity had, or -1, `[entities]`.
        """
        rows = old_ids[: len(weights[ENTITIES])]
        is_trained = (rows >= 0) & (rows < len(self.entities))
        weights = {name: table.copy() for name, table in weights.items()}
        for name, table in self.weights.items():
            if name.startswith("entity_representations"):
                weights[name][is_trained] = table[rows[is_trained]]
            elif name.startswith("relation_representations"):
                weights[name][: len(table)] = table
            else:
                weights[name] = table
        return weights

    def model(self) -> "ERModel":
        """The PyKEEN model, in evaluation mode."""
        from kgpath.embeddings.models import build_model
        from kgpath.numerics.torch_tools import seeded, to_tensors

        with seeded("placeholder weights"):
            model = build_model(self.name, len(self.entities), len(self.edge_types) // 2, self.settings)
        model.load_state_dict(to_tensors(self.weights), assign=True)
        return model.eval().requires_grad_(False)

    def save(self, path: Path) -> None:
        write_arrays(path, self.weights, name=self.name, settings=self.settings.model_dump(), seconds=self.seconds)

    @classmethod
    def open(cls, path: Path) -> "Embedding":
        weights, header = read_arrays(path)
        return cls(header["name"], EmbeddingSettings(**header["settings"]), weights, header["seconds"])
