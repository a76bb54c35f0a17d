import numpy as np
import pytest
import torch
from pykeen.datasets import EagerDataset
from pykeen.triples import CoreTriplesFactory, TriplesFactory
from sources import read_graph
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import ToUndirected

from kgpath.io.assemble import assemble
from kgpath.support.errors import InputError

EDGES = {"edge_index": torch.tensor([[0, 1], [1, 2]]), "edge_type": torch.tensor([0, 1])}


def test_data(named):
    source = read_graph(Data(**EDGES, num_nodes=4))
    assert (named(source), len(source.entities)) == ({("0", "0", "1"), ("1", "1", "2")}, 4)
    source = read_graph(Data(**EDGES, node_names=["a", "b", "c"], relation_names=["r", "s"]))
    assert named(source) == {("a", "r", "b"), ("b", "s", "c")}


@pytest.mark.parametrize(
    "split",
    [
        {"test_mask": torch.tensor([False, True])},
        {"test_edge_index": torch.tensor([[1], [2]]), "test_edge_type": torch.tensor([1])},
    ],
)
def test_data_with_a_split(named, split):
    data = assemble("graph", read_graph(Data(**EDGES, **split, num_nodes=3)))
    assert (named(data, data.train), named(data, data.test)) == ({("0", "0", "1")}, {("1", "1", "2")})


def test_kgpaths_own_data_comes_back_without_its_inverses(inputs):
    source = read_graph(assemble("graph", read_graph(inputs / "clean.tsv")).graph.data)
    assert (len(source.entities), len(source.relations), len(source.facts)) == (7, 4, 8)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Data(edge_index=EDGES["edge_index"]), "`edge_type` is missing"),
        (Data(edge_index=-EDGES["edge_index"], edge_type=EDGES["edge_type"]), "`edge_index`"),
        (Data(**EDGES, num_nodes=2), "uses entity 2"),
        (HeteroData(), "holds no facts"),
        (42, "Give a path"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        read_graph(source)


def test_hetero_data(named):
    data = HeteroData()
    for kind in ("drug", "gene", "disease"):
        data[kind].num_nodes = 1
    data["drug"].node_names = ["alphazine"]
    for edge_type in (("drug", "to", "gene"), ("gene", "to", "disease"), ("drug", "treats", "disease")):
        data[edge_type].edge_index = torch.tensor([[0], [0]])
    source = read_graph(ToUndirected()(data))
    assert named(source) == {
        ("drug:0", "to:drug:gene", "gene:0"),
        ("gene:0", "to:gene:disease", "disease:0"),
        ("drug:0", "treats", "disease:0"),
    }
    assert source.entities.of_type("drug") == [source.entities.find("alphazine")]


def test_pykeen(named):
    rows = [("007", "r", "7"), ("7", "s", "NA")]
    factory = TriplesFactory.from_labeled_triples(np.array(rows), create_inverse_triples=True)
    assert named(read_graph(factory)) == set(rows)
    assert len(read_graph(CoreTriplesFactory.create(factory.mapped_triples)).facts) == 2
    train, test = (factory.clone_and_exchange_triples(factory.mapped_triples[[i]]) for i in (0, 1))
    source = read_graph(EagerDataset(train, test))
    assert (named(source), named(source, source.test), source.valid) == ({rows[0]}, {rows[1]}, None)


def test_a_heterogeneous_graphs_masks_give_its_split(named):
    data = HeteroData()
    data["drug", "treats", "disease"].edge_index = torch.tensor([[0, 1, 2], [0, 0, 1]])
    data["drug", "treats", "disease"].test_mask = torch.tensor([False, True, False])
    data["drug", "binds", "gene"].edge_index = torch.tensor([[1], [0]])
    source = read_graph(data)
    assert (len(source.facts), named(source, source.test)) == (3, {("drug:1", "treats", "disease:0")})
