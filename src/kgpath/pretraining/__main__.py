"""Remakes what kgpath ships: python -m kgpath.pretraining"""

from dataclasses import asdict
from pathlib import Path

import typer

from kgpath.members.flow.model import SHIPPED_FILE
from kgpath.numerics.arrays import stable_hash
from kgpath.pretraining.corpus import held_out_graphs, training_graphs
from kgpath.pretraining.training import Recipe, pretrain_network
from kgpath.support.files import cache_dir
from kgpath.support.stored import write_arrays


def remake(out: Path = SHIPPED_FILE, steps: int = Recipe.steps, seed: int = Recipe.seed) -> None:
    """Pretrain the flow network. An interrupted run resumes."""
    recipe = Recipe(steps=steps, seed=seed)
    checkpoint = cache_dir() / "pretraining" / f"{stable_hash(recipe):x}.safetensors"
    model = pretrain_network(training_graphs(), held_out_graphs(), recipe, checkpoint)
    write_arrays(out, model.to_arrays(), recipe=asdict(recipe))
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    typer.run(remake)
