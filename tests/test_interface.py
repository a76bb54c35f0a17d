"""The promise to users: nothing public goes away or changes its default, and nothing becomes public by accident."""

import inspect
import json
from operator import attrgetter
from pathlib import Path

import pytest
import typer
from helpers import TINY, TINY_AGENTS, staff

import kgpath
from kgpath import viz
from kgpath.agents.walk.interface import Context, Observation, Options, Rollout
from kgpath.answering.explanation import Reason
from kgpath.cli import app, main
from kgpath.config.plugins import AGENTS
from kgpath.config.resolution import presets, resolve
from kgpath.graph.edge_table import EdgeTable
from kgpath.graph.queries import Queries
from kgpath.server.app import application
from kgpath.storage.reviews import Reviews

PROMISED = Path(__file__).with_name("fixtures") / "interface.txt"
BY_NAME = ("per_relation", "relations", "models", "overall", "settings", "roles", "dropped")


def signature(name, function):
    yield f"python {name}"
    for position, argument in enumerate(inspect.signature(function).parameters.values()):
        if argument.name != "self" and not argument.name.startswith("_"):
            place = "keyword" if argument.kind is argument.KEYWORD_ONLY else position
            default = "" if argument.default is argument.empty else f"={argument.default!r}"
            yield f"python {name} {place} {argument.name}{default}"


def python_lines():
    for module in (kgpath, viz):
        for name in module.__all__:
            thing, name = getattr(module, name), f"{module.__name__}.{name}"
            yield from signature(name, thing) if inspect.isfunction(thing) else [f"python {name}"]
    for kind in (kgpath.Run, kgpath.Explanation, kgpath.Agent, kgpath.Reward, kgpath.Predictor):
        for name, member in vars(kind).items():
            if not name.startswith("_"):
                name = f"{kind.__name__}.{name}"
                yield from signature(name, member) if inspect.isfunction(member) else [f"python {name}"]
    for kind in (
        kgpath.Explanation,
        Reason,
        Context,
        Observation,
        Options,
        Rollout,
        kgpath.Agent,
        kgpath.Citation,
        Queries,
    ):
        yield from (f"python {kind.__name__}.{name}" for name in inspect.get_annotations(kind))
    for kind in (Context, Rollout):
        yield from (f"python {kind.__name__}.{name}" for name in vars(kind) if not name.startswith("_"))


def run_lines(run):
    yield from (f"python Run.{name}" for name in vars(run) if not name.startswith("_"))
    yield from (f"column history {name}" for name in run.history())
    table = EdgeTable.of(run.data.graph, "cpu")
    training = kgpath.TrainingData.of(run.data, None, checkpoint=run.path)
    for kind, thing, names in (
        ("Dataset", run.data, ("name", "entities", "relations", "graph.data.edge_index", "graph.data.edge_type")),
        ("Dataset", run.data, ("attributes",)),
        ("TrainingData", training, ("graph", "facts", "valid", "refuted", "seed", "device", "checkpoint")),
        ("TrainingData.graph", training.graph, ("num_entities", "num_edge_types", "head", "edge_type", "tail")),
        ("TrainingData.graph", training.graph, ("data", "degree", "answers_of", "training_ids")),
        ("Context.table", table, ("num_nodes", "num_edge_types", "device")),
    ):
        yield from (f"python {kind}.{name}" for name in names if attrgetter(name)(thing) is not None)


def flag_lines():
    yield from (f"flag kgpath {flag}" for parameter in typer.main.get_command(app).params for flag in parameter.opts)
    for name, command in typer.main.get_command(app).commands.items():
        for position, parameter in enumerate(command.params):
            yield from (f"flag {name} {flag if flag[0] == '-' else f'{position} {flag}'}" for flag in parameter.opts)


def setting_lines():
    yield from (f"preset {name}" for name in presets())
    for chosen in [{"agent": agent} for agent in AGENTS] + [{"reward": reward} for reward in ("divine", "gail")]:
        for section, value in resolve(chosen).model_dump().items():
            keys = [f"{section}.{key}" for key in value] if isinstance(value, dict) else [section]
            yield from (f"setting {key}" for key in keys)


def route_lines(run):
    for path, methods in application(run, Reviews(Path("reviews.sqlite"))).openapi()["paths"].items():
        for method, route in methods.items():
            yield f"route {method} {path}"
            yield from (f"route {method} {path} {parameter['name']}" for parameter in route.get("parameters", ()))


def keys(content, above=""):
    """Every key's path. One that is a name from the data becomes `*`."""
    if isinstance(content, list):
        for item in content:
            yield from keys(item, f"{above}[]")
    elif isinstance(content, dict):
        for key, value in content.items():
            named = above.rpartition(".")[2] in BY_NAME and above != ".overall"
            yield (path := f"{above}.{'*' if named else key}")
            if not (named and above == ".relations"):  # the same rows as in `overall`
                yield from keys(value, path)


def json_lines(capsys):
    staff().to_csv("staff.csv", index=False)
    Path("pairs.csv").write_text("head,tail\nperson 1,firm 1\n")
    Path("wrong.csv").write_text("head,relation,tail\nperson 1,worksFor,firm 2\n")
    Path("absent.csv").write_text("head,relation,tail\nperson 1,worksFor,firm 1\n")
    small = [f"--set={key}={value}" for key, value in (TINY | TINY_AGENTS["attnpath"]).items()]
    for command in (
        ["preview", "--data=staff.csv"],
        ["stats", "--data=staff.csv"],
        ["pretrain", "--data=staff.csv", *small],
        ["train", "--data=staff.csv", "--relation=worksFor", "--reward=divine", "--out=run", *small],
        ["evaluate", "run"],
        ["predict", "run", "--head=person 1", "--include-known"],
        ["explain", "run", "person 1", "firm 1"],
        ["score", "run", "pairs.csv"],
        ["paths", "run"],
        ["attention", "run", "person 1"],
        ["attention", "run", "person 1", "--relation=all"],
        ["report", "run"],
        ["complete", "run", "--remove=absent.csv"],
        ["audit", "run", "--add=wrong.csv"],
        ["relate", "run", "person 1", "firm 1"],
        ["compare", "run"],
        ["export", "run", "--splits=splits"],
        ["tune", "--data=staff.csv", "--trials=1", "--out=best.yaml", "--set=reasoner.without=[flow, embedding]"],
        ["reproduce", "divine-4", "--no-train"],
    ):
        with pytest.raises(SystemExit):
            main([*command, "--json"])
        yield from (f"json {command[0]} {key}" for key in keys(json.loads(capsys.readouterr().out)))


def test_the_public_interface_is_the_promised_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    current = {
        *python_lines(),
        *flag_lines(),
        *setting_lines(),
        *json_lines(capsys),
        *run_lines(kgpath.open_run("run")),
        *route_lines(kgpath.open_run("run")),
    }
    (tmp_path / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(current)))
    promised = set(PROMISED.read_text().splitlines())
    assert not promised - current, "these were promised to users"
    assert not current - promised, f"to promise these too, copy {tmp_path / 'interface.txt'} to {PROMISED}"


def test_the_reference_page_names_every_command_and_public_name():
    page = (Path(__file__).parents[1] / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in [*kgpath.__all__, *typer.main.get_command(app).commands] if f"`{name}" not in page] == []
