"""Dates on the routes, and forecasts."""

import asyncio
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from mcp import Client

import kgpath
from kgpath.io.export import records
from kgpath.server import schemas
from kgpath.server.application import application
from kgpath.server.tools import Tools
from kgpath.storage.review_file import Reviews

ORDERS = Path(__file__).parents[2] / "examples" / "orders.csv"
SMALL = {"forecast.epochs": 0, "forecast.examples": 500, "forecast.validation_queries": 100}
HEAD = "Ayr Bakery"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return kgpath.train(ORDERS, forecast=True, settings=SMALL, out=tmp_path_factory.mktemp("dated") / "run")


@pytest.fixture(scope="module")
def client(run):
    with TestClient(application(run, Reviews(run.path.with_name("r.db"))), "http://localhost") as client:
        yield client


def test_a_forecast_is_the_commands_by_route_page_and_tool(client, run):
    asked = {"head": HEAD, "at": run.forecasts_from, "top": 3}
    expected = records(run.forecast(**asked))
    schemas.ForecastRow.model_validate(expected[0])
    assert client.get("/api/forecast", params=asked).json() == expected
    assert client.get("/api/page/lists/forecast", params=asked).json()["rows"] == expected
    assert client.get("/api/page/run").json()["forecasts"]

    async def called():
        async with Client(Tools(run, run.path.with_name("r.db")).server) as assistant:
            return await assistant.call_tool("forecast", asked)

    assert asyncio.run(called()).structured_content["result"] == expected


def test_a_visitor_starts_no_training_by_an_early_forecast(client, run):
    calendar = run.data.timeline.calendar
    early = calendar.text(calendar.tick(run.forecasts_from) - 1)
    refused = client.get("/api/forecast", params={"at": early})
    assert refused.status_code == 400
    assert f"before {run.forecasts_from}" in refused.json()["error"]


def test_a_question_may_be_asked_as_of_a_date(client, run):
    asked = {"head": HEAD, "relation": "all", "top": 3}
    then = client.get("/api/predict", params=asked | {"at": run.forecasts_from}).json()
    expected = run.predict(**asked, at=run.forecasts_from)
    assert [row["probability"] for row in then] == expected["probability"].tolist()
    assert then != client.get("/api/predict", params=asked).json()
    assert client.get("/api/predict", params=asked | {"at": "soon"}).status_code == 400


def test_an_entitys_facts_have_their_dates(client):
    facts = client.get("/api/entity", params={"name": HEAD}).json()["facts"]
    assert {fact["relation"] == "partOf" for fact in facts if "dates" not in fact} == {True}
    assert any(fact["dates"]["count"] > 1 for fact in facts if "dates" in fact)
