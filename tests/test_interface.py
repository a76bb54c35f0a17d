"""The promise to users: the names, flags, settings, routes and JSON keys that the docs show are there.

The docs are the list. To promise something new, describe it there.
"""

import ast
import inspect
import io
import json
import re
from contextlib import redirect_stdout
from fnmatch import fnmatch
from operator import attrgetter
from pathlib import Path

import pytest
import typer
from helpers import TINY, TINY_AGENTS, staff

import kgpath
from kgpath import viz
from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.interface import Context, Observation, Options, Rollout
from kgpath.cli import app, main
from kgpath.graph.queries import Queries
from kgpath.server.app import application
from kgpath.storage.review_file import Reviews

ROOT = Path(__file__).parents[1]
ALL_PAGES = "\n".join(page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])
FLAGS = {
    name: {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}
    for name, command in typer.main.get_command(app).commands.items()
}


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def table(page_name, header):
    """The cells of each row of the tables whose header begins with that text."""
    tables = re.findall(rf"^{re.escape(header)}.*\n\| ---.*\n((?:\|.*\n)+)", page(page_name), re.M)
    assert tables, f"{page_name} has no table {header}"
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in "".join(tables).splitlines()]


def code(text):
    return re.findall(r"`([^`\n]+)`", text)


def names(text):
    """The identifiers that stand in backticks, alone or as calls."""
    return {match[1] for span in code(text) if (match := re.fullmatch(r"([A-Za-z_][\w.]*)(\(.*\))?", span))}


def flags(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def lacking(thing, attributes):
    """Those that an object does not have, or that a class does not declare."""
    missing = set()
    for attribute in set(attributes) - set(getattr(thing, "__annotations__", ())):
        try:
            attrgetter(attribute)(thing)
        except AttributeError:
            missing.add(attribute)
    return missing


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("interface")


@pytest.fixture(scope="module")
def printed(folder):
    """The JSON of each command."""
    staff().to_csv(folder / "staff.csv", index=False)
    (folder / "pairs.csv").write_text("head,tail\nperson 1,firm 1\n")
    (folder / "wrong.csv").write_text("head,relation,tail\nperson 1,worksFor,firm 2\n")
    (folder / "absent.csv").write_text("head,relation,tail\nperson 1,worksFor,firm 1\n")
    small = [f"--set={key}={value}" for key, value in (TINY | TINY_AGENTS["attnpath"]).items()]
    commands = {
        "preview": ["--data=staff.csv"],
        "stats": ["--data=staff.csv"],
        "pretrain": ["--data=staff.csv", "--model=transe", *small],
        "train": ["--data=staff.csv", "--relation=worksFor", "--reward=divine", "--out=run", *small],
        "update": ["run", "--out=updated"],
        "evaluate": ["run"],
        "predict": ["run", "--head=person 1", "--include-known"],
        "explain": ["run", "person 1", "firm 1"],
        "score": ["run", "pairs.csv"],
        "paths": ["run"],
        "attention": ["run", "person 1", "--relation=all"],
        "complete": ["run", "--remove=absent.csv", "--top=3"],
        "audit": ["run", "--add=wrong.csv", "--top=3"],
        "duplicates": ["run", "--top=3", "--text-model=ngrams"],
        "constraints": ["run"],
        "forecast": [str(Path(__file__).parents[1] / "examples" / "careers.csv"), "--top=3"],
        "relate": ["run", "person 1", "firm 1"],
        "compare": ["run"],
        "export": ["run", "--splits=splits"],
        "tune": ["--data=staff.csv", "--trials=1", "--out=best.yaml", "--set=reasoner.without=[flow, embedding]"],
        "reproduce": ["divine-4", "--no-train"],
    }
    assert set(commands) == set(FLAGS) - {"serve", "report"}
    documents = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for command, arguments in commands.items():
            with redirect_stdout(io.StringIO()) as output, pytest.raises(SystemExit, match="0"):
                main([command, *arguments, "--json"])
            documents[command] = json.loads(output.getvalue())
    return documents


@pytest.fixture(scope="module")
def run(folder, printed):
    return kgpath.open_run(folder / "run")


def test_the_reference_lists_exactly_the_commands_and_the_public_names():
    assert {code(row[0])[0].split()[0] for row in table("reference.md", "| command | does")} == set(FLAGS)
    listed = {name for row in table("reference.md", "| name | is") for name in names(row[0])}
    assert listed - {"kgpath.viz"} == set(kgpath.__all__)
    assert listed - {"kgpath.viz"} == set(re.findall(r"^::: kgpath\.(\w+)", page("api.md"), re.M)) - {"viz"}
    assert lacking(kgpath, kgpath.__all__) == set()


def test_every_command_line_in_the_docs_has_only_its_commands_flags():
    lines = re.findall(rf"\bkgpath ({'|'.join(FLAGS)})\b([^`#|\n]*)", ALL_PAGES)
    assert len(lines) > 50
    assert [(command, rest) for command, rest in lines if flags(rest) - FLAGS[command] - {"--help"}] == []


def test_the_reference_gives_each_command_exactly_its_options():
    rows = table("reference.md", "| command | does")
    listed = {code(usage)[0].split()[0]: flags(own) for usage, _, own, _ in rows}
    taking_either = {code(usage)[0].split()[0] for usage, *_ in rows if "RUN_OR_GRAPH" in usage}
    sentences = re.findall(r"\*(\w+)\* commands are (.*?) and those with a `RUN_OR_GRAPH`", page("reference.md"))
    groups = {group: names(commands) | taking_either for group, commands in sentences}
    for options, of, _ in table("reference.md", "| options | of"):
        commands = names(of).union(*(members for group, members in groups.items() if group in of))
        for command in commands:
            listed[command] |= flags(options)
        if of == "many commands":
            for flag in flags(options):
                having = [command for command in FLAGS if flag in FLAGS[command]]
                assert len(having) >= 10, flag
                for command in having:
                    listed[command].add(flag)
    for command in taking_either:
        listed[command].remove("--data")  # its graph is an argument
    assert listed == FLAGS


def test_a_flag_for_reading_or_for_evidence_is_an_argument_of_the_same_name():
    def flags_of(function):
        return {"--" + name.replace("_", "-") for name in inspect.signature(function).parameters}

    assert flags_of(kgpath.load) - FLAGS["preview"] == {"--split-seed", "--forecast"}
    assert flags_of(kgpath.Run.on) - FLAGS["predict"] == {"--self"}


def documented_calls():
    """Each call of kgpath that the docs show in backticks, with its function."""
    owners = {"kgpath": kgpath, "run": kgpath.Run, "viz": viz}
    for span in code(ALL_PAGES):
        match = re.fullmatch(r"(?:(kgpath|run|viz)\.|(?=plot_))(\w+)\(.*\)", span)
        if match and "..." not in span:
            yield ast.parse(span, mode="eval").body, getattr(owners[match[1] or "viz"], match[2])


def test_every_call_in_the_docs_fits_its_function():
    calls = list(documented_calls())
    assert len(calls) > 30
    for call, function in calls:
        signature = inspect.signature(function)
        self = [None] if "self" in signature.parameters else []
        signature.bind_partial(*self, *call.args, **{keyword.arg: None for keyword in call.keywords})


def test_the_figures_have_the_defaults_that_are_shown():
    for row in table("exploring.md", "| function |"):
        call = ast.parse(code(row[0])[0], mode="eval").body
        parameters = inspect.signature(getattr(viz, call.func.id)).parameters
        shown = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        assert shown == {name: parameters[name].default for name in shown}, call.func.id


def test_runs_data_and_explanations_have_their_documented_attributes(run, printed):
    rows = {row[0]: row[1] for row in table("reference.md", "| name | is")}
    assert lacking(run, names(rows["`Run`"])) == set()
    assert lacking(run.data, names(rows["`Dataset`"]) - {"load"}) == set()
    assert lacking(run.explain("person 1", "firm 1"), printed["explain"]) == set()


def test_a_users_classes_are_handed_what_the_docs_say(run):
    rows = {row[0]: names(row[1]) for row in table("extending.md", "| name | is")}
    data = kgpath.TrainingData.of(run.data, None, checkpoint=run.path)
    edge_table = EdgeTable.of(run.data.graph, "cpu")
    assert lacking(data, rows["`fit(data)`"] - {"data"}) == set()
    assert lacking(data.graph, rows["`graph`"]) == set()
    assert lacking(Queries, rows["`queries`"]) == set()
    assert lacking(Observation, rows["`observation`"]) == set()
    assert lacking(Options, rows["`options`"]) == set()
    assert lacking(edge_table, lacking(Context, rows["`context`"])) == set()
    assert lacking(Rollout, ["queries", "query_index", "success", "active", "walks", "paths"]) == set()
    handed = {"queries", "graph", "observation", "options", "memory", "context"}
    overridden = names(" ".join(rows)) - handed
    assert lacking(kgpath.Agent, lacking(kgpath.Predictor, overridden)) == set()


def test_every_setting_in_the_docs_is_on_the_settings_page():
    """That page is made from the code, and `test_docs.py` holds it current."""
    known = {code(row[0])[0] for row in table("settings.md", "| key |")}
    sections = "|".join({key.partition(".")[0] for key in known} - {"predictors"})
    mentioned = set(re.findall(rf"(?:`|--set )((?:{sections})\.[a-z_0-9]+)[`=]", ALL_PAGES))
    assert len(mentioned) > 50
    files = {"train.txt", "train.pairs"}
    of_the_examples = {"policy.size", "rewards.decay"}
    assert mentioned - known - files - of_the_examples == set()


def keys(content):
    """At any depth."""
    if isinstance(content, dict):
        return set(content).union(*map(keys, content.values()))
    return set().union(*map(keys, content)) if isinstance(content, list) else set()


def test_each_command_prints_its_documented_keys(printed):
    # These need labelled pairs, a relation that failed, or a table that was trained.
    not_here = {"pair_score", "failed", "own_form", "inverse"}
    documented = {}
    for commands, cell in table("reference.md", "| command | prints"):
        if commands.startswith("each of"):
            assert names(cell) == set(printed["explain"]["paths"][0])
            continue
        for command in names(commands):
            documented[command] = names(cell.partition("; of dated facts")[0]) - {"predict"} - not_here
            if cell.startswith("a list of the same"):
                documented[command] |= documented["explain"]
    documented["forecast"] |= documented["predict"]
    assert documented.keys() == printed.keys()
    for command, document in printed.items():
        assert documented[command] - keys(document) == set(), command
    for command in printed.keys() - {"tune", "reproduce"}:  # theirs depend on what was asked
        first = printed[command][0] if isinstance(printed[command], list) else printed[command]
        assert set(first) - documented[command] == set(), command


def test_the_rows_and_metrics_are_those_of_the_evaluation_page(printed):
    overall = printed["train"]["overall"]
    rows = {name for row in table("evaluation.md", "| row |") for name in code(row[0])}
    assert rows - {"text", "numbers", "types", "text_untrained"} == set(overall)
    patterns = {name.replace("@k", "@*") for row in table("evaluation.md", "| key |") for name in code(row[0])}
    metrics = set().union(*overall.values())
    assert {metric for metric in metrics if not any(fnmatch(metric, pattern) for pattern in patterns)} == set()
    absent = {pattern for pattern in patterns if not any(fnmatch(metric, pattern) for metric in metrics)}
    # These need labelled pairs, or several relations.
    assert absent == {"accuracy", "released_link_*", "released_fact_*", "relation_mrr"}


def test_the_routes_take_their_documented_arguments(run, tmp_path):
    paths = application(run, Reviews(tmp_path / "reviews.sqlite")).openapi()["paths"]
    documented = set()
    for routes, takes in table("serving.md", "| route |"):
        routes = routes.replace("WHICH.KIND", "{which}.{kind}")
        found = re.findall(r"/[^`]+", routes)
        documented.update(found)
        if routes.startswith("`GET") and "decisions" not in routes:
            taken = {parameter["name"] for path in found for parameter in paths[path]["get"].get("parameters", ())}
            assert taken == names(takes), routes
    assert documented == set(paths)
