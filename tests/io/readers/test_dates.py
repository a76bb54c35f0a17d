"""Dates as people and tools write them."""

import datetime
import json
import re
import shlex

import networkx as nx
import pandas as pd
import pytest
from dated import frame, loaded, occurrences

import kgpath
from kgpath.graph.calendar import Calendar
from kgpath.support.errors import InputError

UNDATED = ("x", "r", "y")


def times(*cells, heading="time", **options):
    """How each cell of a column is shown once it is read."""
    table = pd.DataFrame(
        {"head": range(len(cells)), "relation": "r", "tail": "b", heading: pd.Series(cells, dtype=object)}
    )
    data = kgpath.load(pd.concat([table, frame([UNDATED])]), **options)
    shown = {row.split()[0]: "".join(row.split()[3:]) for row in occurrences(data)}
    return [shown[str(row)] for row in range(len(cells))]


def advice(load):
    """The options of each remedy in the message of a refusal."""
    with pytest.raises(InputError) as refusal:
        load()
    flags = map(shlex.split, re.findall(r", (--[a-z].*?) reads ", str(refusal.value)))
    return [{words[0][2:].replace("-", "_"): words[1] if words[1:] else True} for words in flags]


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("2009-06-30", "2009-06-30"),
        ("2009/6/3", "2009-06-03"),
        ("2009-06", "2009-06"),
        ("2009", "2009"),
        ("2009.0", "2009"),
        (2009.0, "2009"),
        ("20090630", "2009-06-30"),
        ("30.06.2009", "2009-06-30"),
        ("6/30/2009 5:00 PM", "2009-06-30"),
        ("Tuesday, 30th June 2009", "2009-06-30"),
        ("Jun 2009", "2009-06"),
        ("2009-06-30T23:59:59.5-08:00", "2009-06-30"),
        (datetime.date(2009, 6, 30), "2009-06-30"),
        (pd.Timestamp("2009-06-30 12:00", tz="UTC"), "2009-06-30"),
        ("+2009-00-00T00:00:00Z", "2009"),
        ("+00000002009-06-00T00:00:00Z", "2009-06"),
        ("^2009-01-01T00:00:00Z/9", "2009"),
        ('"2009-06-30T00:00:00Z"^^xsd:dateTime', "2009-06-30"),
        ("-0043-03-15T00:00:00Z", "-0043-03-15"),
        ("44 BC", "-0043"),
        ("AD 79", "0079"),
        ("2009-##-##", "2009"),
        ("652-##-##", "0652"),
        ("19##-##-##", "1999"),
        ("####-##-##", ""),
        ("http://www.wikidata.org/.well-known/genid/4a1", ""),
        ("n/a", ""),
        ("\\N", ""),
        ("0", ""),
        ("Sept 2009", "2009-09"),
        ("2009-06-30T10:00:00+01:00[Europe/Berlin]", "2009-06-30"),
    ],
)
def test_a_date_is_read_and_shown_as_exactly_as_it_was_given(cell, shown):
    assert times(cell, "2001-02-13") == [shown, "2001-02-13"]


@pytest.mark.parametrize(
    "end",
    [
        "",
        "present",
        "Ongoing",
        "9999-12-31",
        "99991231",
        "31.12.9999",
        "9999",
        "0",
        "-1",
        "####-##-##",
        "infinity",
        None,
    ],
)
def test_an_open_end(end):
    assert "a r b 2001.." in occurrences(loaded([("a", "r", "b", "2001", end), ("c", "r", "d", "2001", "2040")]))


def test_a_start_is_the_first_day_of_its_period_and_an_end_the_last():
    data = loaded([("a", "r", "b", "2001", "2004-02"), ("c", "r", "d", "2001-03-04", ""), ("e", "r", "f", "2002")])
    timeline = data.timeline
    spans = {tuple(map(timeline.calendar.text, span)) for span in zip(timeline.start, timeline.end, strict=True)}
    assert spans == {("2001-01-01", "2004-02-29"), ("2001-03-04", ""), ("2002-12-31", "2002-12-31")}


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (["03/04/2020", "05/06/2020"], [["2020-04-03", "2020-06-05"], ["2020-03-04", "2020-05-06"]]),
        (["14/07/65", "31/12/99"], [["2065-07-14", "2099-12-31"], ["1965-07-14", "1999-12-31"]]),
        (["43831", "43832"], [["2020-01-01", "2020-01-02"], ["43831", "43832"]]),
        (["1577836800", "1577923200"], [["2020-01-01", "2020-01-02"], ["1577836800", "1577923200"]]),
        (["202001", "202012"], [["2020-01", "2020-12"], ["202001", "202012"]]),
        (["800", "1990"], [["0800", "1990"], ["800", "1990"]]),
        (["0", "1000", "2000"], [["0000", "1000", "2000"], ["0", "1000", "2000"]]),
        (["14-Jul-65", "31-Dec-99"], [["2065-07-14", "2099-12-31"], ["1965-07-14", "1999-12-31"]]),
        (["Jul-65", "Dec-99"], [["2065-07", "2099-12"], ["1965-07", "1999-12"]]),
        (["20200101", "20200102", "20201301"], [["20200101", "20200102", "20201301"]]),
    ],
)
def test_an_ambiguous_form_is_refused_with_each_way_to_read_it(cells, readings):
    assert [times(*cells, **options) for options in advice(lambda: times(*cells))] == readings


@pytest.mark.parametrize(
    ("heading", "cell", "shown"),
    [
        ("timestamp", "1577836800", "2020-01-01"),
        ("timestamp", "1577836800.25", "2020-01-01"),
        ("date", "43831", "2020-01-01"),
    ],
)
def test_a_heading_settles_what_a_number_is(heading, cell, shown):
    assert times(cell, heading=heading) == [shown]


@pytest.mark.parametrize(
    ("heading", "cells", "cause"),
    [
        ("year", ["98", "05"], "several ways"),
        ("year", ["2009-10", "2010-11"], "a month, or two years"),
        ("timestamp", ["200906301200"], "several ways"),
    ],
)
def test_a_heading_leaves_other_doubts(heading, cells, cause):
    with pytest.raises(InputError, match=cause):
        times(*cells, heading=heading)


def test_a_date_in_three_columns_leaves_none_ignored_and_can_be_read_as_its_year(write):
    path = write("head,relation,tail,year,month,day\na,r,b,2001,2,13\n")
    assert kgpath.preview(path)["ignored"] == []
    assert "a r b 2001" in occurrences(kgpath.load(path, read_as=["time=year"]))


def test_a_month_that_does_not_exist_is_refused(write):
    with pytest.raises(InputError, match="2001-13-1"):
        kgpath.load(write("head,relation,tail,year,month,day\na,r,b,2001,2,13\nc,r,d,2001,13,1\n"))


def test_a_row_of_any_file_settles_the_order_of_day_and_month(write):
    write("head,relation,tail,date\na,r,b,03/04/2020\n", "kg/train.csv")
    path = write("head,relation,tail,date\nb,r,a,05/13/2020\n", "kg/test.csv")
    assert occurrences(kgpath.load(path.parent)) == {"a r b 2020-03-04", "b r a 2020-05-13"}
    with pytest.raises(InputError, match="is not written as the other dates are"):
        times("13/04/2020", "04/13/2020")


def test_a_cell_that_is_no_date_is_named_and_may_be_skipped(write):
    path = write("head,relation,tail,date\na,r,b,2020-01-01\nb,r,c,2020-02-30\nc,r,d,2020-03-01\n")
    with pytest.raises(InputError, match="line 3 has '2020-02-30' as its time"):
        kgpath.load(path)
    ignoring, skipping = advice(lambda: kgpath.load(path))
    assert occurrences(kgpath.load(path, **ignoring)) == {"a r b", "b r c", "c r d"}
    assert occurrences(kgpath.load(path, **skipping)) == {"a r b 2020-01-01", "c r d 2020-03-01"}


@pytest.mark.parametrize(
    ("content", "fact"),
    [
        ("person,relation,company,start,end\na,r,b,2001,2040", "a r b 2001..2040"),
        ("source,target,type,from,to\na,b,r,2001-02,", "a r b 2001-02.."),
        ("Subject;Predicate;Object;Valid From;Valid To\na;r;b;13.02.2001;", "a r b 2001-02-13.."),
        ("source,target,year\na,b,800", "a linksTo b 0800"),
        ("head,relation,tail,date,time\na,r,b,2001-02-13,10:30", "a r b 2001-02-13"),
        ("head,relation,tail,start,end\na,r,b,3,7", "a r b 3..7"),
        (":START_ID,:END_ID,:TYPE,since:int\na,b,r,2001", "a r b 2001.."),
        ("a\tr\tb\t2001-02-13", "a r b 2001-02-13"),
        ("a\tr\tb\t2001-02-13\tpresent", "a r b 2001-02-13.."),
        ("c\tr\td\ne\tr\tf\na\tr\tb\t2001-##-##\t####-##-##", "a r b 2001.."),
        ("a\tr\tb\t<occursSince>\t2001-##-##\nc\tr\td\na\tr\tb\t<occursUntil>\t2009-##-##", "a r b 2001..2009"),
        ("person,relation,company,start,end\na,r,b,3,7", "a r b 3..7"),
        ("head,relation,tail,start_date,termination_date\na,r,b,2001-02-13,2040-01", "a r b 2001-02-13..2040-01"),
        ("head,relation,tail,effective_from,effective_to\na,r,b,2001,2040", "a r b 2001..2040"),
        ("head,relation,tail,created_at,valid_at,invalid_at\na,r,b,2020-01-01,2001,2040", "a r b 2001..2040"),
        ("head,relation,tail,date,year\na,r,b,2001-02-13,2001", "a r b 2001-02-13"),
        ("head,relation,tail,year,month,day\na,r,b,2001,2,13", "a r b 2001-02-13"),
        ("head,relation,tail,Day,Month,Year\na,r,b,13,February,2001", "a r b 2001-02-13"),
        ("head,relation,tail,year,month\na,r,b,2009,10\nc,r,d,2010,11", "a r b 2009-10"),
        ("head,relation,tail,year,month,day\na,r,b,2001,02,Tue", "a r b 2001-02"),
        ("head,relation,tail,year,month,day\na,r,b,2001,,\nc,r,d,2001,2.0,13.0", "a r b 2001"),
        (
            "head,relation,tail,start_year,start_month,end_year,end_month\na,r,b,2001,2,2040,Jan",
            "a r b 2001-02..2040-01",
        ),
        ("head,relation,tail,start,end\na,r,b,3,", "a r b 3.."),
        # These are no dates of facts.
        ("id,label,start,end\n7,r,1001,1002", "1001 r 1002"),
        ("id,type,weight,from,to\n7,r,3,1,2", "1 r 2"),
        ("head,relation,tail,expiry\na,r,b,2001", "a r b"),
        ("head,relation,tail,time\na,r,b,12.5\nc,r,d,35\ne,r,f,7", "a r b"),
        ("head,relation,tail,timestamp\na,r,b,<[2001.0]>", "a r b"),
        ("start,type,end\n1,r,2", "1 r 2"),
        ("id,type,start,end\n7,r,1,2", "1 r 2"),
        ("head,relation,tail,time\na,r,b,3.25", "a r b"),
    ],
)
def test_the_columns_of_dates_are_found(write, content, fact):
    assert fact in occurrences(kgpath.load(write(content + "\n")))


@pytest.mark.parametrize(
    ("content", "readings"),
    [
        ("head,relation,tail,date,year\na,r,b,2001-02-13,1999", ["a r b 2001-02-13", "a r b 1999", "a r b"]),
        ("head,relation,tail,date,start\na,r,b,2001-02-13,1999", ["a r b 1999..", "a r b 2001-02-13"]),
        ("head,relation,tail,sentence,start,end\na,r,b,A is b.,2,6", ["a r b 2..6", "a r b"]),
        ("person,company,start,end\na,b,2001,2040", ["a linksTo b 2001..2040"]),
        ('head,relation,tail,since\na,r,b,"2,001"\nc,r,d,', ["a r b", "c r d"]),
        ("a\tr\tb\t7\na\tr\tb\t9", ["a r b 7", "a r b"]),
    ],
)
def test_a_column_in_doubt_is_refused_with_each_way_to_read_it(write, content, readings):
    path = write(content + "\n")
    assert [min(occurrences(kgpath.load(path, **options))) for options in advice(lambda: kgpath.load(path))] == readings


def test_a_preview_says_which_dates_are_ignored_and_how_to_use_them(write, caplog):
    path = write("head,relation,tail,signed\na,r,b,2001-02-13\n")
    assert kgpath.preview(path)["dropped"] == {"dates in ignored columns": 1}
    assert "give `columns='time=signed'`" in caplog.text
    shown = kgpath.preview(path, columns="time=signed")
    assert shown["facts"][0]["dates"]["text"] == shown["dates"]["last"] == "2001-02-13"
    assert not kgpath.preview(path, columns="time=none")["dropped"]
    path = write("head,relation,tail,since,until\na,r,b,2001,2009\n")
    assert kgpath.preview(path, columns="1,2,3,start=4")["dropped"] == {"dates in ignored columns": 1}


def test_other_dates_beside_a_start_are_pointed_out_as_its_end(write, caplog):
    path = write("head,relation,tail,since,left\na,r,b,2001,2009\nc,r,d,2001,\n")
    kgpath.load(path)
    assert "If they say when a fact ended, give `columns='end=left'`" in caplog.text
    assert occurrences(kgpath.load(path, columns="end=left")) == {"a r b 2001..2009", "c r d 2001.."}


def test_a_preview_says_that_the_times_of_a_pyg_graph_are_dropped():
    import torch
    from torch_geometric.data import Data

    edges = {"edge_index": torch.tensor([[0, 1], [1, 2]]), "edge_type": torch.tensor([0, 0])}
    assert kgpath.preview(Data(**edges, time=torch.tensor([5, 6]), num_nodes=3))["dropped"] == {"dates of edges": 2}


def test_the_results_of_wikidatas_query_service(write):
    rows = "wd:Q1,Ana,wd:Q2,Norte,2001-03-04T00:00:00Z,\nwd:Q1,Ana,wd:Q3,Sur,,2001-01-01T00:00:00Z\n"
    path = write("person,personLabel,employer,employerLabel,start,end\n" + rows)
    assert occurrences(kgpath.load(path)) == {"wd:Q1 employer wd:Q2 2001-03-04..", "wd:Q1 employer wd:Q3 ..2001-01-01"}
    assert kgpath.load(path, columns="start=none,end=none").timeline is None
    # With two facts in a row, the dates could be of either.
    path = write(
        "city,cityLabel,person,personLabel,employer,employerLabel,start,end\n" + rows.replace("wd:Q1", "c,C,wd:Q1")
    )
    assert kgpath.preview(path)["dropped"]["dates in ignored columns"] == 2


def test_a_query_selects_dates(write):
    path = write("who,firm,hired,left\na,b,2001,2040\n")
    query = 'SELECT who AS head, firm AS tail, hired AS start, "left" AS end FROM data'
    assert occurrences(kgpath.load(path, sql=query)) == {"a linksTo b 2001..2040"}


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_cells_that_are_dates(tmp_path, suffix):
    table = frame([("a", "r", "b", "2001-02-03", "2040-05-06"), ("c", "r", "d", "2001-02-04", None)])
    table[["start", "end"]] = table[["start", "end"]].apply(pd.to_datetime)
    path = tmp_path / f"graph{suffix}"
    (table.to_excel if suffix == ".xlsx" else table.to_parquet)(path, index=False)
    assert occurrences(kgpath.load(path)) == {"a r b 2001-02-03..2040-05-06", "c r d 2001-02-04.."}


def test_properties_of_edges(write, tmp_path):
    graph = nx.MultiGraph()
    graph.add_edge("a", "b", relation="r", since=2001)
    both_ways = {"a r b 2001..", "b r a 2001.."}
    nx.write_graphml(graph, tmp_path / "graph.graphml")
    assert occurrences(kgpath.load(tmp_path / "graph.graphml")) == both_ways
    assert occurrences(kgpath.load(write(json.dumps(nx.node_link_data(graph, edges="links")), "g.json"))) == both_ways
    rows = [{"head": "a", "relation": "r", "tail": "b", "properties": {"date": "2001-02"}}]
    assert occurrences(kgpath.load(write(json.dumps(rows), "rows.json"))) == {"a r b 2001-02"}


def test_a_repeated_event_is_no_duplicate():
    shown = kgpath.preview(frame([("a", "r", "b", day) for day in ("2001-02-03", "2001-02-04", "2001-02-04 08:00")]))
    assert (shown["triples"], shown["dates"]["occurrences"], shown["dropped"]) == (1, 2, {"duplicates": 1})


@pytest.mark.parametrize(
    ("cells", "calendar"),
    [
        ([0, 24, 48, 96], Calendar("step", 24)),
        (["2024-01-01", "2024-01-08", "2024-01-15"], Calendar("day", 7, 4)),
        (["2024-01-01", "2024-02-01", "2024-03-01"], Calendar("month")),
        (["2024-01-01", "2024-01-03", "2024-01-08"], Calendar("day")),
    ],
)
def test_events_at_regular_times_have_consecutive_ticks(cells, calendar):
    timeline = loaded([("a", "r", "b", cell) for cell in cells]).timeline
    assert timeline.calendar == calendar
    assert [calendar.tick(cell) for cell in cells] == timeline.start.tolist()


@pytest.mark.parametrize("padding", ["", " 0", " -1"])
def test_the_folder_of_a_temporal_benchmark(folder, padding, caplog):
    splits = {"train.txt": "0 0 1 0; 1 0 2 24; 0 0 1 24", "valid.txt": "2 0 0 48", "test.txt": "0 0 1 72; 0 0 2 72"}
    splits = {name: (rows + padding).replace(";", padding + ";") for name, rows in splits.items()}
    maps = {"entity2id.txt": "a 0 1901-##-## ####-##-##; b 1 ####-##-## ####-##-##; c 2 1950-##-## ####-##-##"}
    data = kgpath.load(folder(splits | maps | {"relation2id.txt": "r 0", "stat.txt": "3 1 0"}), forecast=True)
    assert (list(data.entities.shown), list(data.relations.shown)) == (["a", "b", "c"], ["r"])
    assert (data.timeline.valid_from, data.timeline.test_from, len(data.timeline)) == (2, 3, 6)
    assert "Not used" not in caplog.text
