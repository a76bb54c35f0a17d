import torch
from helpers import edge_list, graphs
from hypothesis import given
from torch.nn.functional import leaky_relu
from torch_geometric.nn import GATConv

from kgpath.agents.attention import NeighbourAttention
from kgpath.agents.networks import StepLSTM
from kgpath.agents.walk.edge_table import EdgeTable


@given(graphs())
def test_attention_follows_equations_4_to_6(graph):
    torch.manual_seed(0)
    vectors, nodes = torch.randn(9, 5), [3, 0, 8, 3, 1]
    attention = NeighbourAttention(EdgeTable.of(graph), vectors, size=4)
    attended = attention(torch.tensor(nodes))
    w, a = attention.conv.lin.weight, torch.cat([attention.conv.att_dst.flatten(), attention.conv.att_src.flatten()])
    for row, i in enumerate(nodes):
        neighbours = sorted({t for h, _, t in edge_list(graph) if h == i})
        scores = torch.tensor(
            [leaky_relu(a @ torch.cat([w @ vectors[i], w @ vectors[j]]), 0.2).item() for j in neighbours]
        )
        assert attended.neighbour[attended.owner == row].tolist() == neighbours
        torch.testing.assert_close(attended.weight[attended.owner == row], scores.softmax(0))
        torch.testing.assert_close(attended.summary[row], scores.softmax(0) @ vectors[neighbours] @ w.T)


@given(graphs())
def test_projecting_late_gives_the_stock_layers_output_and_gradients(graph):
    torch.manual_seed(0)
    vectors, nodes = torch.randn(9, 5), torch.tensor([3, 0, 8, 1])
    attention, stock = (
        NeighbourAttention(EdgeTable.of(graph), vectors, 4),
        GATConv(5, 4, add_self_loops=False, bias=False),
    )
    stock.load_state_dict(attention.conv.state_dict())
    attended = attention(nodes)
    expected = stock((vectors, vectors[nodes]), torch.stack([attended.neighbour, attended.owner]), size=(9, 4))
    torch.testing.assert_close(attended.summary, expected)
    ours = torch.autograd.grad(attended.summary.square().sum(), list(attention.parameters()), materialize_grads=True)
    theirs = torch.autograd.grad(expected.square().sum(), list(stock.parameters()), materialize_grads=True)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_stepping_equals_torchs_stacked_lstm():
    torch.manual_seed(0)
    ours, theirs, inputs = StepLSTM(4, 6, layers=3), torch.nn.LSTM(4, 6, num_layers=3), torch.randn(5, 2, 4)
    theirs.load_state_dict(
        {f"{name}_l{i}": w for i, cell in enumerate(ours.cells) for name, w in cell.state_dict().items()}
    )
    memory = None
    for step, expected in zip(inputs, theirs(inputs)[0], strict=True):
        output, memory = ours(step, memory)
        torch.testing.assert_close(output, expected)
