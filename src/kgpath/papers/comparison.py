"""Tables of figures, each beside the published one and its controls.

A file in `tables/` has blocks of columns and rows. Between them, a block, a column and a row name a cell's `data`,
`method` and `metric`, and perhaps its `relation`. A row lists the `published` figure of each column.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import yaml

from kgpath.config.resolution import resolve
from kgpath.graph.names import Names
from kgpath.papers.experiments import Experiment, ExperimentFolder
from kgpath.papers.methods import row_of
from kgpath.support.arguments import argument
from kgpath.support.messages import notice

FILES = {path.stem: path for path in sorted(Path(__file__).with_name("tables").glob("*.yaml"))}
CONTROLS = ("agent_only", "untrained", "popularity", "chance")
GRAPH = "graph"
"""The `method` of a figure that belongs to the data, and needs no training."""
RELEASED = "released_"
"""Begins the name of a metric in the form of DeepPath's released evaluators. The rest names kgpath's own form."""


def cells(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """What each cell is, column by column."""
    for block in table["blocks"]:
        common = {key: block[key] for key in ("data", "metric") if key in block}
        for position, (heading, column) in enumerate(block["columns"].items()):
            section = ": ".join(filter(None, [block.get("title"), heading]))
            for label, row in block["rows"].items():
                cell = {"section": section, "row": label} | common | column | row
                if cell["method"] != GRAPH or "relation" in cell:
                    yield cell | {"published": row["published"][position]}


def comparison(name: str, experiments: ExperimentFolder, data: Sequence[str], seeds: Sequence[int]) -> dict[str, Any]:
    """The table's cells on those data sets. `ours` is the mean over the seeds that have been run, or None."""
    table = yaml.safe_load(FILES[name].read_bytes())
    asked = [cell for cell in cells(table) if cell["data"] in data]
    for experiment in {Experiment(cell["data"], cell["method"], seeds[0]) for cell in asked if cell["method"] != GRAPH}:
        resolve(experiments.chosen(experiment))  # refuses wrong settings before any training
    result_of = cache(experiments.result)
    rates_of = cache(lambda name: experiments.data(name).graph.selection_and_replacement_rates())
    rows = []
    for cell in asked:
        if cell["method"] == GRAPH:
            selection, replacement = rates_of(cell["data"])
            rates = {"msr": selection, "mrr": replacement}[cell["metric"]]
            relation = experiments.data(cell["data"]).relations.find(cell["relation"])
            figures: dict[str, Any] = {"ours": round(float(rates[relation]), 4)}
        else:
            results = {seed: result_of(Experiment(cell["data"], cell["method"], seed)) for seed in seeds}
            figures = _figures(cell, {seed: result for seed, result in results.items() if result})
        has_both = figures["ours"] is not None and cell["published"] is not None
        figures["difference"] = round(figures["ours"] - cell["published"], 4) if has_both else None
        rows.append(cell | figures)
    if any(row["ours"] is None and row.get("own_form") is not None for row in rows):
        notice(
            f"Some runs in {experiments.folder} were not measured with DeepPath's evaluators. "
            f"To measure them, train into another {argument('out')}."
        )
    return {"title": table["title"], "note": table.get("note"), "rows": rows}


def _figures(cell: dict[str, Any], results: dict[int, dict[str, Any]]) -> dict[str, Any]:
    """A cell's mean and spread over the `results` by seed, and the means of its controls."""
    metric = cell["metric"]
    method_row = row_of(cell["method"])
    by_seed = {seed: _rows(result, cell.get("relation")) for seed, result in results.items()}
    by_seed = {seed: rows for seed, rows in by_seed.items() if metric in rows.get(method_row, {})} or by_seed

    def values(row: str, metric: str) -> list[float]:
        return [rows[row][metric] for rows in by_seed.values() if metric in rows.get(row, {})]

    ours = values(method_row, metric)
    figures: dict[str, Any] = {"ours": round(fmean(ours), 4) if ours else None, "seeds": list(by_seed)}
    figures["spread"] = round(stdev(ours), 4) if len(ours) > 1 else None
    if failed := sorted({name for seed in by_seed for name in results[seed]["failed"]}):
        figures["failed"] = failed
    others = {row: values(row, metric) for row in CONTROLS}
    if metric.startswith(RELEASED):
        others["own_form"] = values(method_row, metric.removeprefix(RELEASED))
    return figures | {key: round(fmean(found), 4) for key, found in others.items() if found}


def _rows(result: dict[str, Any], relation: str | None) -> dict[str, dict[str, float]]:
    if relation is None:
        return result["overall"]
    names = Names("relation", list(result["relations"]))
    return result["relations"][names[names.find(relation)]]
