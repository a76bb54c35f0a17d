"""PyKEEN's models, set up for training with shared negatives."""

from functools import partial

from pykeen.models import ComplEx, ConvE, ERModel, TransD, TransE, TransH, TransR
from pykeen.triples import KGInfo
from pykeen.utils import NoRandomSeedNecessary
from torch import Tensor, nn

from kgpath.embeddings.settings import EmbeddingSettings, ModelName


def build_model(name: ModelName, entities: int, relations: int, settings: EmbeddingSettings) -> ERModel:
    """A model with inverse relations, small initial weights and no constraint on the entity table.

    A norm constraint would touch every entity at every step, which is what makes the stock loop slow.
    """
    small = partial(nn.init.normal_, std=0.1 / settings.dim**0.5)
    common: dict = {
        "triples_factory": KGInfo(entities, relations, create_inverse_triples=True),
        "embedding_dim": settings.dim,
        "random_seed": NoRandomSeedNecessary,
        "entity_initializer": small,
        "relation_initializer": small,
    }
    unconstrained: dict = {"entity_constrainer": None, "relation_constrainer": None}
    model: ERModel
    match name:
        case "transe":
            model = TransE(scoring_fct_norm=2, **unconstrained, **common)
        case "transd":
            model = TransD(**unconstrained, **common)
        case "transh":
            model = TransH(**common)
            # PyKEEN 1.11 keeps the second vector at unit length, but it is the first that it uses as the normal.
            normal, translation = model.relation_representations
            normal.constrainer = nn.functional.normalize  # type: ignore[assignment]
            translation.constrainer = None  # type: ignore[assignment]
            model.reset_parameters_()
        case "transr":
            model = TransR(
                relation_dim=settings.dim,
                scoring_fct_norm=2,
                power_norm=True,
                relation_projection_initializer=_identities,
                **unconstrained,
                **common,
            )
        case "complex":
            model = ComplEx(regularizer=None, **common)
        case "conve":
            model = ConvE(
                output_channels=settings.conve_channels,
                input_dropout=0,
                feature_map_dropout=0,
                output_dropout=0,
                **common,
            )
            # Normalising the feature maps would double the cost of a step. The last normalisation stays.
            conv = next(layer for layer in model.modules() if isinstance(layer, nn.Conv2d))
            model.interaction.hr2d = nn.Sequential(conv, nn.ReLU())
    # Adagrad trains the tables that have sparse gradients.
    for table in model.entity_representations.modules():  # type: ignore[attr-defined]
        if isinstance(table, nn.Embedding):
            table.sparse = True
    return model


def _identities(matrices: Tensor) -> Tensor:
    """Start TransR as TransE, as its authors do."""
    for matrix in matrices:
        nn.init.eye_(matrix)
    return matrices
