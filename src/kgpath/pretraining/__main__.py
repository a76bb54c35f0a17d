"""Remakes what kgpath ships: python -m kgpath.pretraining"""

from dataclasses import asdict

import typer

from kgpath.config.resolution import chosen_settings, resolve
from kgpath.members.flow.model import SHIPPED_FILE, shipped_model
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.numerics.arrays import stable_hash
from kgpath.pretraining.calibration import fit_calibration
from kgpath.pretraining.corpus import held_out_graphs, training_graphs
from kgpath.pretraining.training import Recipe, pretrain_network
from kgpath.support.files import cache_dir
from kgpath.support.stored import write_arrays


def remake(steps: int = Recipe.steps, seed: int = Recipe.seed, only_probabilities: bool = False) -> None:
    """Pretrain the flow network, and then fit the probabilities to it. It overwrites both files in the package."""
    graphs = training_graphs()
    if not only_probabilities:
        recipe = Recipe(steps=steps, seed=seed)
        checkpoint = cache_dir() / "pretraining" / f"{stable_hash(recipe):x}.safetensors"
        model = pretrain_network(graphs, held_out_graphs(), recipe, checkpoint)
        write_arrays(SHIPPED_FILE, model.to_arrays(), recipe=asdict(recipe))
        checkpoint.unlink(missing_ok=True)
    network = AttentionFlow(resolve(chosen_settings("instant", {})).flow)
    network.model = shipped_model()
    fit_calibration(network, list(graphs.values()), seed=seed)


if __name__ == "__main__":
    typer.run(remake)
