"""What a GPU can take over, on it and on two CPU threads of the same machine: python benchmarks/devices.py"""

import json
from functools import partial

import torch
from common import provenance, seconds, write
from speed_agents import train, walker_for

import kgpath
from kgpath.embeddings.complex.training import train_complex
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.embeddings.training import train_embedding
from kgpath.members.flow.model import FlowModel, shipped_model
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.trainer import NetworkTrainer
from kgpath.numerics.torch_tools import threads
from kgpath.parallel.threads import limited_to
from kgpath.support.files import cache_dir

STEPS = 20  # that are timed
WARM_UP = 3  # steps before those


def flow(data: kgpath.Dataset, device: str, start: int | FlowModel = 4, **settings: int) -> float:
    """Training queries a second, by default from nothing and with four layers."""
    training = kgpath.TrainingData.of(data, EmbeddingSettings(), device=device)
    rounds = Rounds(training, FlowSettings(**settings))
    trainer = NetworkTrainer(training, rounds, start, in_tensors=device == "cuda")
    graph, batches = rounds.round(0, 64)
    with threads(1):
        taken = [seconds(partial(trainer.step, graph, batch, 0.003)) for batch in batches[: WARM_UP + STEPS]]
    return sum(len(batch.entity) for batch in batches[WARM_UP : len(taken)]) / sum(taken[WARM_UP:])


def embedding(data: kgpath.Dataset, device: str, model: str) -> float:
    """Steps a second. A first, short training warms the device up."""
    for epochs in (0.1, 1):
        settings = EmbeddingSettings(epochs=epochs, min_steps=1, seed=0)
        train = train_complex if model == "complex" else partial(train_embedding, model)
        trained = train(data.train, len(data.relations), settings, device, cache_dir() / "none" / "none")
    return trained.settings.steps(2 * len(data.train)) / trained.seconds


def agent(data: kgpath.Dataset, device: str, name: str) -> float:
    """Steps walked a second."""
    walker = walker_for(
        data, "nationality", {"agent": name, "device": device, "embeddings.epochs": 0.05, "embeddings.min_steps": 1}
    )
    train(walker, updates=WARM_UP)
    steps, taken = train(walker, updates=STEPS)
    return steps / taken


STAGES = {
    "flow": flow,
    "flow, batches of 512": partial(flow, batch_size=512),
    "flow, from the shipped network": partial(flow, start=shipped_model()),
    **{model: partial(embedding, model=model) for model in ("complex", "transe", "conve")},
    **{name: partial(agent, name=name) for name in ("attnpath", "deeppath", "minerva")},
}


def main() -> None:
    data = kgpath.load("fb15k-237-qa")
    figures = provenance() | {"gpu": torch.cuda.get_device_name()}
    with limited_to(2), threads(2):
        for name, rate in STAGES.items():
            figures[name] = {device: round(rate(data, device)) for device in ("cpu", "cuda")}
            print(name, json.dumps(figures[name]), flush=True)
            write("devices", figures)


if __name__ == "__main__":
    main()
