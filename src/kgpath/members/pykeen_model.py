"""Any of PyKEEN's models as a predictor. PyKEEN's own loop trains it, and a run that has one needs torch to answer."""

import inspect
import tempfile
import threading
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field, create_model
from pykeen.models import RGCN, Model
from pykeen.training import NonFiniteLossError, SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import NoRandomSeedNecessary

from kgpath.graph.candidates import CandidatePool, Proposal
from kgpath.graph.knowledge_graph import with_inverses
from kgpath.graph.queries import Queries
from kgpath.members.embedding import EVERY, EmbeddingPredictor
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.torch_tools import checkpoint_of, choose_device, old_objects_frozen, reseed, seeded
from kgpath.numerics.torch_tools import to_arrays as numpy_copies
from kgpath.numerics.torch_tools import to_tensors as torch_views
from kgpath.support.errors import InputError
from kgpath.support.messages import progress
from kgpath.support.settings import Settings
from kgpath.support.stored import Arrays, nest, unnest

_PAIRS_AT_ONCE = 100_000
"""Bounds the memory of scoring, since some models make a vector for each (query, tail) pair."""


class PyKeenSettings(Settings):
    """How the model is trained. Each of its own arguments that takes a number or a switch is a setting too."""

    epochs: int = Field(30, ge=1, description="Passes over the facts and their inverses.")
    batch_size: int = Field(256, ge=2, description="Facts in a step.")
    negatives: int = Field(16, ge=1, description="False facts drawn for each.")
    lr: float = Field(0.01, gt=0, description="Adam's rate.")
    loss: str | None = Field(None, description="The name of one of PyKEEN's losses. Default: the model's own.")


class PyKeenPredictor(EmbeddingPredictor):
    """Trained by PyKEEN's own loop, with inverse relations: their ids are kgpath's edge types."""

    model_class: ClassVar[type[Model]]

    @classmethod
    def of(cls, model_class: type[Model]) -> type["PyKeenPredictor"]:
        """The predictor class for one model class."""
        fields: dict[str, Any] = {
            name: (type(argument.default), argument.default)
            for name, argument in inspect.signature(model_class).parameters.items()
            if isinstance(argument.default, int | float) and name not in PyKeenSettings.model_fields
        }
        settings = create_model("Settings", __base__=PyKeenSettings, **fields)
        return type(model_class.__name__, (cls,), {"model_class": model_class, "Settings": settings})

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self._lock = threading.Lock()  # some models keep buffers between calls

    def fit(self, data: TrainingData) -> None:
        self.facts = data.facts
        self.num_relations = len(data.graph.relations)
        settings = self.settings
        name = self.model_class.__name__
        with (
            seeded(data.seed, name),
            torch.enable_grad(),
            old_objects_frozen(),
            tempfile.TemporaryDirectory() as unused,
        ):
            factory, model = self._build()
            model = model.to(choose_device(data.device))
            optimizer = torch.optim.Adam(model.get_grad_params(), settings.lr)
            loop = SLCWATrainingLoop(
                model=model,
                triples_factory=factory,
                optimizer=optimizer,
                negative_sampler_kwargs={"num_negs_per_pos": settings.negatives},
                automatic_memory_optimization=False,
            )
            checkpoint = checkpoint_of(data.checkpoint, model, optimizer)
            done = checkpoint.restore().get("epochs", 0)
            # PyKEEN would replace an optimizer that has no state yet, and the checkpoint holds this one.
            optimizer.state.setdefault(optimizer.param_groups[0]["params"][0], {})
            options: dict[str, Any] = {"continue_training": True, "use_tqdm": False, "checkpoint_directory": unused}
            with progress(name, settings.epochs, done) as bar:
                for epoch in range(done, settings.epochs):
                    reseed(data.seed, name, epoch)
                    loop._epoch = epoch
                    try:
                        loop.train(factory, epoch + 1, min(settings.batch_size, len(self.facts)), **options)
                    except NonFiniteLossError as error:
                        raise InputError(f"{name} diverged. Lower predictors.{name.lower()}.lr.") from error
                    checkpoint.save_if_due(epochs=epoch + 1)
                    bar.update()
        self.model = model.cpu().eval()

    @property
    def num_entities(self) -> int:
        return int(self.model.num_entities)

    @torch.no_grad()
    def score_tails(self, heads: Ints, edge_types: Ints, tails: Ints | slice = EVERY) -> Floats:
        queries = torch.from_numpy(np.stack([heads, edge_types], axis=1))
        with self._lock:
            batches = queries.split(max(1, _PAIRS_AT_ONCE // self.num_entities))
            scores = torch.cat([self.model.score_t(batch) for batch in batches])
        return scores.float().numpy()[:, tails]

    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        """Not every model can score some tails alone. So it scores all, and proposes the best."""
        whole = CandidatePool.whole(pool.graph)
        for proposal in super().propose_each(whole, queries):
            yield Proposal.of_best(proposal.parts_of(whole.entities))

    def to_arrays(self) -> Arrays:
        # Models that pass messages are built from the facts.
        shape = {"facts": self.facts, "relations": np.array(self.num_relations)}
        return shape | nest("model", numpy_copies(self.model.state_dict()))

    def load_arrays(self, arrays: Arrays) -> None:
        self.facts = arrays["facts"]
        self.num_relations = int(arrays["relations"])
        with seeded("placeholder weights"):
            self.model = self._build()[1].eval()
        self.model.load_state_dict(torch_views(unnest("model", arrays)))

    def _build(self) -> tuple[CoreTriplesFactory, Model]:
        entities = int(self.facts[:, ::2].max()) + 1
        if issubclass(self.model_class, RGCN):  # it refuses a factory that adds inverses, so they are given as facts
            factory = CoreTriplesFactory(with_inverses(self.facts), entities, 2 * self.num_relations)
        else:
            factory = CoreTriplesFactory(self.facts.copy(), entities, self.num_relations, create_inverse_triples=True)
        arguments = self.settings.model_dump(exclude=PyKeenSettings.model_fields.keys() - {"loss"}, exclude_none=True)
        arguments["random_seed"] = NoRandomSeedNecessary
        try:
            return factory, self.model_class(triples_factory=factory, **arguments)
        except (TypeError, ValueError, KeyError, AttributeError, AssertionError) as error:
            raise InputError(
                f"PyKEEN cannot build {self.model_class.__name__} from plain facts and these settings ({error}). "
                "Correct the settings, or name a subclass of your own that supplies what it lacks."
            ) from error
