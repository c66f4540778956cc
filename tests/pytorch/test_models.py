"""Small whole models, imported for serving and for further training."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export._patches import register_gru_while_loop_decomposition
from torch_helpers import ANY, assert_agrees, export, run

import sporadic


def history(n):
    return torch.randint(1, 20, (n, 5)) * (torch.arange(5) < torch.randint(1, 6, (n, 1)))


class Dlrm(nn.Module):
    def __init__(self):
        super().__init__()
        modes = ("sum", "mean", "max")
        self.bags = nn.ModuleList(nn.EmbeddingBag(20, 4, mode=m, padding_idx=0) for m in modes)
        self.bottom = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU(), nn.Dropout())
        self.top = nn.Linear(6, 1)

    def forward(self, dense, ids, offsets):
        fields = torch.stack([self.bottom(dense), *(bag(ids, offsets) for bag in self.bags)], 1)
        i, j = torch.tril_indices(4, 4, -1)
        return self.top((fields @ fields.mT)[:, i, j]).sigmoid()

    @staticmethod
    def inputs(n):
        lengths = torch.randint(4, (n,))
        return (
            torch.randn(n, 3),
            torch.randint(20, (lengths.sum() + 2,)),
            lengths.cumsum(0) - lengths,
        )


class NextItem(nn.Module):
    """Its scores use the table of its inputs, under a second name."""

    def __init__(self):
        super().__init__()
        self.items, self.scores = nn.Embedding(20, 4, padding_idx=0), nn.Linear(4, 20)
        self.scores.weight = self.items.weight
        self.encoder = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)

    def forward(self, seen):
        states = self.encoder(self.items(seen), src_key_padding_mask=seen == 0)
        return self.scores(states.mean(1)).topk(3)[0]

    @staticmethod
    def inputs(n):
        return (history(n),)


class TextCnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.convolution = nn.Embedding(20, 4), nn.Conv1d(4, 3, 3, padding=1)
        self.reader = nn.LSTM(3, 2, batch_first=True, bidirectional=True)

    def forward(self, words):
        features = F.max_pool1d(self.convolution(self.words(words).mT).tanh(), 2)
        return self.reader(features.mT)[0][:, -1].log_softmax(1)

    @staticmethod
    def inputs(n):
        return (torch.rand(n, 20).argsort()[:, :6],)


class GraphAttention(nn.Module):
    """With self loops, and the scatters that PyTorch Geometric uses."""

    def __init__(self):
        super().__init__()
        self.project, self.attend = nn.Linear(3, 4), nn.Linear(8, 1, bias=False)

    def forward(self, x, edges):
        loops = torch.arange(x.shape[0]).expand(2, -1)
        source, target = torch.cat([edges[:, edges[0] != edges[1]], loops], 1)
        h, zeros = self.project(x), x.new_zeros(x.shape[0], 1)
        logits = F.leaky_relu(self.attend(torch.cat([h[source], h[target]], 1)))
        most = zeros.scatter_reduce(0, target[:, None], logits.detach(), "amax", include_self=False)
        weights = (logits - most[target]).exp()
        sums = torch.zeros_like(h).index_add(0, target, weights * h[source])
        return sums / zeros.scatter_add(0, target[:, None], weights)[target[-x.shape[0] :]]

    @staticmethod
    def inputs(n):
        return torch.randn(n, 3), torch.randint(n, (2, 3 * n))


@pytest.fixture(scope="module", params=[Dlrm, NextItem, TextCnn, GraphAttention])
def exported(request):
    torch.manual_seed(0)
    model = request.param().eval()
    example = model.inputs(7)
    dims = [[ANY] * x.dim() for x in example]
    return model, torch.export.export(model, example, dynamic_shapes=dims)


def test_a_saved_model_agrees_at_other_sizes(exported, tmp_path):
    model, program = exported
    sporadic.from_torch(program).save(tmp_path / "model.sporadic")
    batches = [model.inputs(n) for n in (1, 3, 40)]
    assert_agrees(sporadic.load(tmp_path / "model.sporadic"), model, batches)


def assert_same_gradients(model, program, inputs):
    graph = sporadic.from_torch(program, trainable=True)
    names, parameters = zip(*model.named_parameters(), strict=True)
    y = graph.outputs["output_0"]
    found = sporadic.gradients(y * y, [graph.variables[name.replace(".", "_")] for name in names])
    for number, gradient in enumerate(found):
        graph.output(f"gradient_{number}", gradient)

    _, *ours = run(sporadic.Session(graph), graph, inputs)
    theirs = torch.autograd.grad(model(*inputs).square().sum(), parameters)
    for name, own, due in zip(names, ours, theirs, strict=True):
        np.testing.assert_allclose(own, due, 1e-4, 1e-4, equal_nan=False, err_msg=name)


def test_a_trainable_model_has_pytorchs_gradients(exported):
    model, program = exported
    assert_same_gradients(model, program, model.inputs(9))


def test_what_pytorch_does_not_train_has_no_gradient(tmp_path):
    model = nn.Sequential(nn.Embedding.from_pretrained(torch.eye(3)), nn.BatchNorm1d(3)).eval()
    torch.export.save(torch.export.export(model, (torch.arange(3),)), tmp_path / "model.pt2")
    graph = sporadic.from_torch(torch.export.load(tmp_path / "model.pt2"), trainable=True)
    y, variables = graph.outputs["output_0"], graph.variables
    assert len(sporadic.gradients(y, [variables["1_weight"], variables["1_bias"]])) == 2
    for name in ("0_weight", "1_running_mean", "1_running_var"):
        with pytest.raises(sporadic.Error, match=f'no gradient for "{name}"'):
            sporadic.gradients(y, [variables[name]])


def test_a_frozen_view_of_a_weight_does_not_freeze_the_weight():
    w = nn.Parameter(torch.ones(2))
    view = nn.Parameter(w.data, requires_grad=False)
    _, program = export(lambda m, x: x * m.a + 3 * m.b, torch.ones(2), a=view, b=w)
    graph = sporadic.from_torch(program, trainable=True)
    (slope,) = sporadic.gradients(graph.outputs["output_0"], list(graph.variables.values()))
    graph.output("slope", slope)
    assert run(sporadic.Session(graph), graph, [torch.ones(2)])[1].tolist() == [3, 3]


def test_gradients_at_zero_and_past_what_is_not_trained():
    def function(m, seen):
        user, rows = m.bag(seen), F.embedding(seen, m.bag.weight * 2, padding_idx=0)
        with torch.no_grad():
            target = user * 3
        at_zero = F.normalize(user), user.std(1), torch.cdist(user, user), F.logsigmoid(user)
        return torch.cat([x.flatten() + 1 for x in (*at_zero, user * target, rows)])

    seen = torch.tensor([[1, 2], [0, 0], [2, 0]])
    assert_same_gradients(*export(function, seen, bag=nn.EmbeddingBag(3, 4, padding_idx=0)), [seen])


def test_no_gradient_passes_a_detach_of_any_kind():
    def function(m, edges):
        def matrix():
            return torch.sparse_coo_tensor(edges, m.w[0], (3, 3))

        with torch.no_grad():
            frozen = matrix()
        matrices = matrix(), matrix().detach(), matrix().clone().detach_(), frozen
        dense = (m.w * 2).detach_(), torch.complex(m.w, m.w).detach().abs()
        return sum([*(x.to_dense() for x in matrices), *dense]) * m.w

    edges, w = torch.tensor([[0, 1, 2], [1, 2, 0]]), nn.Parameter(torch.arange(1.0, 10).view(3, 3))
    assert_same_gradients(*export(function, edges, w=w), [edges])


def test_a_recurrent_layer_takes_any_length():
    layer = nn.GRU(3, 2, batch_first=True)
    with register_gru_while_loop_decomposition():
        model, program = export(lambda m, x: m.layer(x), torch.ones(4, 5, 3), layer=layer)
    assert_agrees(sporadic.from_torch(program), model, [[torch.randn(2, n, 3)] for n in (1, 9)])
