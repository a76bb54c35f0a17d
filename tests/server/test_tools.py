"""`serve --mcp`, with the SDK's own client."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient
from mcp import Client, StdioServerParameters

import kgpath
from kgpath.server.application import application
from kgpath.storage.review_file import Reviews

FACT = {"head": "person 8", "relation": "worksFor", "tail": "firm 4"}
CALLS = {
    "summary": {},
    "search": {"text": "firm", "top": 3},
    "entity": {"name": "person 8", "top": 3},
    "predict": {"head": "person 8", "relation": "all", "among": ["firm 4", "firm 5"]},
    "explain": FACT,
    "relate": {"head": "person 8", "tail": "firm 4"},
    "attention": {"entity": "person 8", "relation": "worksFor", "top": 2},
    "score": {"pairs": [FACT, ["nobody", "worksFor", "firm 4"]]},
    "complete": {"relation": "worksFor", "top": 2},
    "audit": {"relation": "basedIn", "top": 2},
    "duplicates": {"of": "relations", "top": 2},
    "constraints": {"relation": "worksFor"},
}

NOISY = """
import os, sys
from kgpath.api.browsing import Browser
from kgpath.cli import main

def summary(browser):
    print("a library prints")
    os.write(1, b"and so does its compiled part")
    return {}

Browser.summary = summary
main(sys.argv[1:])
"""


def test_the_tools_are_the_routes_and_change_nothing(served_run, tmp_path):
    served_run.save(tmp_path / "home" / "run")
    command = ["-m", "kgpath", "serve", str(tmp_path / "home" / "run"), "--mcp"]
    refused = [
        ("explain", FACT | {"head": "persn 8"}, "The closest are 'person 8'"),
        ("predict", {"head": "person 8", "graph": "graph.csv"}, "graph: Extra"),
        ("forecast", {}, "This run cannot forecast"),
        ("update", {}, "There is no tool 'update'"),
    ]

    async def session():
        async with Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))) as client:
            tools = (await client.list_tools()).tools
            errors = [await client.call_tool(name, arguments) for name, arguments, _ in refused]
            return tools, errors, {name: await client.call_tool(name, arguments) for name, arguments in CALLS.items()}

    tools, errors, results = asyncio.run(session())
    assert [path.name for path in (tmp_path / "home").iterdir()] == ["run"]
    for error, (*_, message) in zip(errors, refused, strict=True):
        assert error.is_error
        assert message in error.content[0].text

    web = TestClient(application(served_run, Reviews(tmp_path / "r.db")), "http://localhost")
    paths = web.get("/openapi.json").json()["paths"]
    assert [tool.name for tool in tools] == [*CALLS, "forecast"]
    for tool in tools[:-1]:
        assert tool.annotations.read_only_hint
        ((method, route),) = paths[f"/api/{tool.name}"].items()
        assert tool.description == route["description"]
        if method == "get":
            assert list(tool.input_schema["properties"]) == [each["name"] for each in route.get("parameters", ())]
        answer = web.request(method, f"/api/{tool.name}", **{"params" if method == "get" else "json": CALLS[tool.name]})
        expected = {"result": answer.json(), "notices": json.loads(answer.headers.get("Kgpath-Notices", "[]"))}
        assert results[tool.name].structured_content == json.loads(results[tool.name].content[0].text) == expected


def test_standard_output_has_only_the_protocol_and_ctrl_c_ends_it(served_run):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "summary"}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", NOISY, "serve", served_run.path, "--mcp"]
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
                if "id" in message:
                    assert json.loads(process.stdout.readline())["id"] == message["id"]
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 0
            assert process.stdout.read() == ""
            assert "a library prints" in process.stderr.read()
        finally:
            process.kill()


def test_the_options_of_a_port_are_refused(served_run):
    with pytest.raises(kgpath.InputError, match="nothing listens"):
        kgpath.serve(served_run, mcp=True, host="0.0.0.0")
