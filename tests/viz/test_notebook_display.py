"""Runs, tables and explanations show themselves in a notebook, with names as they are."""

import pandas as pd

from kgpath.answering.presentation.plain_text import percent


def test_a_run_shows_its_metrics_beside_the_controls(run, read_html):
    text = read_html(run._repr_html_()).text
    for row, metrics in run.metrics["overall"].items():
        assert row.replace("_", " ") in text
        assert f"{metrics['link_map']:.3f}" in text


def test_names_are_neither_markup_nor_formulas(run, names, read_html):
    relation = {"relation": names.works}
    for shown in (
        run.predict(names.person, top=50, include_known=True, **relation),
        run.explain(names.person, names.firm, **relation),
        run.score([(names.person, names.firm)], **relation),
        run.attention(names.person, **relation),
    ):
        page = read_html(shown._repr_html_())
        assert names.firm in page.text
        assert "script" not in page.tags
        assert "mathjax_ignore" in page.elements[0][1]["class"]
    assert names.person in read_html(run.predict(names.person, **relation)._repr_html_()).text


def test_predictions_stay_a_data_frame(run, names, read_html):
    table = run.predict(names.person, relation=names.works, top=25)
    assert isinstance(table, pd.DataFrame)
    assert "and 5 more rows" in read_html(table._repr_html_()).text
    assert percent(table["probability"][0]) in read_html(table.head(1)._repr_html_()).text
    assert "no new answer" in read_html(table.head(0)._repr_html_()).text
    assert "verdict" in read_html(table.assign(verdict="mine")._repr_html_()).text
    assert "score" in read_html(table[["tail", "score"]]._repr_html_()).text
