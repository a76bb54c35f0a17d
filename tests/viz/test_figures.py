"""Figures show the run's numbers and names, with no label over another or over the edge."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from kgpath import InputError, viz
from kgpath.answering.explanation import Reason
from kgpath.answering.presentation.plain_text import best_walks, percent
from kgpath.viz.flow_layout import ACROSS, lay_out
from kgpath.viz.reliability import bands_of
from kgpath.viz.sheet import BLUE, GREEN


def labels(figure):
    """Every text that is drawn, after a check that each has a place of its own inside the figure."""
    assert isinstance(figure, Figure)
    FigureCanvasAgg(figure).draw()
    texts = list(figure.axes[0].texts)
    for axis in (axis for axes in figure.axes[1:] for axis in (axes.xaxis, axes.yaxis)):
        low, high = axis.get_view_interval()
        texts += [axis.label, *(tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high)]
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts if text.get_text()]
    for text, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), f"{text!r} is cut off"
    for (first, one), (second, other) in combinations(boxes, 2):
        assert not one.overlaps(other), f"{first!r} overlaps {second!r}"
    assert not any(text.get_parse_math() for text in figure.axes[0].texts)
    return [text for text, _ in boxes]


def test_a_neighbourhood_shows_names_literally_and_edges_by_weight(run, names):
    table = run.attention(names.person, relation=names.works)
    figure = viz.plot_attention(run, names.person, relation=names.works, top=len(table))
    shown = labels(figure)
    assert {names.city, names.friend, names.firm, *map(percent, table["weight"])} <= set(shown)
    assert names.long in "".join(shown)
    widths = [patch.get_linewidth() for patch in figure.axes[0].patches if not patch.get_fill()]
    assert [width / widths[0] for width in widths] == pytest.approx(table["weight"] / table["weight"][0], abs=0.04)


def test_a_hub_is_summed_up(run, names):
    weights = run.attention(names.city, relation=names.works)["weight"]
    shown = labels(viz.plot_attention(run, names.city, relation=names.works, top=5))
    assert {f"{len(weights) - 5} more", percent(weights[5:].sum())} <= set(shown)


def test_an_entity_without_neighbours_is_drawn(run, divine_run, names):
    assert "It sees no neighbour here." in labels(viz.plot_attention(run, "loner", relation=names.works))
    assert "The agent's attention at loner" in labels(viz.plot_attention_comparison(divine_run, "loner"))
    assert "step 1, no move" in " ".join(labels(viz.plot_walk(divine_run, "loner", names.firm)))


def test_a_comparison_has_the_leaders_of_every_column(run, divine_run, names):
    shown = labels(viz.plot_attention_comparison([run, divine_run], names.firm, top=2))
    for relation in run.relations:
        assert all(name in "".join(shown) for name in run.attention(names.firm, relation=relation)["neighbor"][:2])
    assert "divine" in " ".join(shown)


def test_a_walk_marks_what_was_taken_and_forced(run, minerva_run, names):
    walks = (viz.plot_walk(run, names.long, names.firm, relation=names.works, seed=seed) for seed in range(8))
    forced = next(shown for shown in map(labels, walks) if "forced" in " ".join(shown))
    assert "The agent's attention" in forced
    assert {"taken", "refused"} <= {text.split(",")[0] for text in forced}
    assert "The agent's attention" not in labels(viz.plot_walk(minerva_run, names.person, names.firm))


def test_an_explanation_runs_from_head_to_answer(run, names):
    direct = Reason("", [(names.person, "leads", names.firm)], [names.person, names.firm], 2.0, 0.9, 9, 10)
    edges = [(names.long, names.long, names.person), (names.long, names.lives, names.firm)]
    detour = Reason("", edges, [names.person, names.long, names.firm], 1.0, 0.5, 5, 10)
    real = run.explain(names.person, names.firm, relation=names.works)
    figure = viz.plot_explanation(replace(real, paths=[direct, detour, replace(direct, weight=-1.0)], walks=[direct]))
    shown = labels(figure)
    assert {names.person, names.firm, names.lives, "leads"} <= set(shown)
    assert [text for text in shown if text.startswith("adds")] == [f"adds +{adds}.00 to the score" for adds in (3, 1)]
    assert [line.get_marker() for line in figure.axes[0].lines] == ["v", "^", "v"]
    assert f"adds {best_walks(real.to_dict())[0]['weight']:+.2f} to the score" in labels(viz.plot_explanation(real))
    assert "No path supports this answer." in labels(viz.plot_explanation(replace(real, paths=[], walks=[])))


def test_success_curves_are_the_histories(run, minerva_run, names):
    figure = viz.plot_success({"_first": run, names.firm: minerva_run}, relation=names.works)
    assert {"_first", names.firm} <= set(labels(figure))
    for axes, column in zip(figure.axes[1:], ("success_total", "success_last_10"), strict=True):
        for line, one in zip(axes.lines, (run, minerva_run), strict=True):
            assert line.get_xydata().tolist() == one.history(relation=names.works)[["episodes", column]].values.tolist()


def test_path_frequencies(run, divine_run, names):
    shown = labels(viz.plot_paths([run, divine_run], relation=names.works, top=2))
    for one in (run, divine_run):
        assert set(map(percent, one.paths(relation=names.works, top=2)["share"])) <= set(shown)


def test_divine_shows_its_critic_its_reward_and_its_new_paths(divine_run):
    figure = viz.plot_divine(divine_run)
    assert f"{divine_run.metrics['overall']['agent']['new_paths']:.0f}" in labels(figure)
    drawn = [axes.lines[0].get_ydata().tolist() for axes in figure.axes[1:]]
    assert drawn == divine_run.history()[["critic_loss", "reward"]].T.values.tolist()


def test_reliability_shows_the_bands(run):
    figure = viz.plot_reliability(run)
    assert "Reliability" in labels(figure)
    expected = [[band.stated, band.true] for band in bands_of(run.metrics)]
    assert figure.axes[1].lines[-1].get_xydata().tolist() == expected
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_what_cannot_be_drawn_is_refused(run, divine_run, agentless_run, names):
    for draw, message in (
        (lambda: viz.plot_divine(run), "reward='divine'"),
        (lambda: viz.plot_reliability(divine_run), "reasoner.enabled"),
        (lambda: viz.plot_success(agentless_run), "agent='attnpath'"),
        (lambda: viz.plot_paths(agentless_run), "agent='attnpath'"),
        (lambda: viz.plot_attention(divine_run, names.person, top=0), "1 or more"),
        (lambda: viz.plot_explanation(run), "run.explain"),
    ):
        with pytest.raises(InputError, match=message):
            draw()


@pytest.mark.parametrize("side", ["head", "tail"])
def test_the_flow_runs_from_the_query_along_the_cited_walks(run, names, side):
    query = {side: names.person if side == "head" else names.firm, "relation": names.works}
    shown = "".join(labels(viz.plot_flow(run, **query, top=1))).replace(" ", "")
    best = run.predict(**query, top=1).iloc[0]
    assert all(entity.replace(" ", "") in shown for entity in [query[side], *best["walks"][0]["entities"]])
    assert "step1" in shown


def test_a_flow_from_an_entity_with_one_neighbour_is_drawn(run, names):
    assert "loner" in labels(viz.plot_flow(run, "loner", relation=names.works))


def test_attention_figures_say_whose_they_are(run, agentless_run, names):
    for drawn, of, whose in (
        (run, None, "agent"),
        (run, "flow", "flow network"),
        (agentless_run, None, "flow network"),
    ):
        for plot in (viz.plot_attention, viz.plot_attention_comparison):
            figure = plot(drawn, names.person, relation=names.works, of=of, top=1)
            assert figure.axes[0].texts[0].get_text().startswith(f"The {whose}'s attention")


def fills(figure):
    return {to_hex(patch.get_facecolor()) for patch in figure.axes[0].patches if isinstance(patch, FancyBboxPatch)}


def test_a_flow_marks_the_stored_answer_and_no_hopeless_one(run, names, monkeypatch):
    head, tail = (run.data.entities[end] for end in run.data.pairs(run.data.relations.find(names.works), "train")[5])
    hopeless = run.predict(head, relation=names.works, top=3).assign(probability=[9e-6, 8e-6, 7e-6])
    monkeypatch.setattr(run, "predict", lambda *_, **__: hopeless)
    figure = viz.plot_flow(run, head, relation=names.works)
    assert f"No new answer reaches 0.1%. Green, already in the graph: {tail}." in " ".join(labels(figure))
    assert fills(figure) & {BLUE, GREEN} == {GREEN}
    assert BLUE in fills(viz.plot_flow(run, head, hopeless["tail"][0], relation=names.works))


def edge_table(rows):
    table = pd.DataFrame(rows, columns=["step", "source", "relation", "target", "mass"])
    return table.sort_values(["step", "mass"], ascending=[True, False])


@pytest.mark.parametrize("seed", range(10))
def test_a_flow_keeps_the_heaviest_entity_of_each_step(seed):
    rng = np.random.default_rng(seed)
    rows = []
    sources = ["start"]
    for step in (1, 2, 3, 4):
        ends = [(rng.choice(sources), f"e{rng.integers(30)}") for _ in range(40)]
        rows += [(step, source, "r", target, rng.random() ** 4) for source, target in ends]
        sources = [target for _, target in ends]
    edges = edge_table(rows)
    lightest = edges.groupby("target")["mass"].sum().nsmallest(6).index
    layout = lay_out(edges, "start", list(lightest))
    assert len(layout.rows) >= 4
    for step, row in enumerate(layout.rows[1:], 1):
        followed = edges[edges["step"] == step]
        assert followed.groupby("target")["mass"].sum().idxmax() in row
        assert len(set(row)) == len(row) <= ACROSS
        assert set(row) <= set(followed["target"][followed["source"].isin(layout.rows[step - 1])])


def test_a_flow_names_only_relations_that_are_drawn(run, names, monkeypatch):
    rows = [(1, "loner", "near", f"shown {number}", 0.15) for number in range(ACROSS)]
    rows += [(1, "loner", "near", "left out", 0.1), (2, "left out", "unseen", "end", 0.1)]
    rows += [(2, "shown 0", "seen^-1", "end", 0.01), (2, "shown 1", "near", "heaviest", 0.15)]
    monkeypatch.setattr(run, "flow", lambda *_, **__: edge_table(rows))
    shown = " ".join(labels(viz.plot_flow(run, "loner", relation=names.works)))
    assert "11.0% by seen (backwards) and others" in shown
    assert "unseen" not in shown
