"""Each rule of the PyTorch importer, on seeded inputs of other sizes than the export's."""

import math
import operator

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop
from torch_helpers import assert_imports

import sporadic
from sporadic.importing.draft import Draft
from sporadic.importing.emit import emit
from sporadic.importing.nodes import Kind, Node, Tensor
from sporadic.importing.torch import walk
from sporadic.importing.torch.rules import COMPLEX_RULES, RULES, SPARSE_RULES, find_rule

aten = torch.ops.aten
CASES = {}
USED = set()
SPECIAL = [0.0, -0.0, 0.5, -1.5, 2.5, 8.0, 1000.0, math.inf, -math.inf, math.nan]


def case(make, sizes=(1, 4, 19), **members):
    def add(function):
        CASES[function.__name__] = function, make, sizes, members
        return function

    return add


def ids(limit, *shape):
    return torch.randint(limit, shape)


def floats(*dims):
    """The size takes the place of None."""
    return lambda n: (torch.randn([n if dim is None else dim for dim in dims]),)


def with_special(n):
    return torch.cat([torch.randn(n), torch.tensor(SPECIAL)])


@case(lambda n: (with_special(n),))
def functions(x):
    names = """abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 floor frac
    isfinite isinf isnan lgamma log log10 log1p log2 neg nan_to_num reciprocal relu round rsqrt
    sigmoid sign signbit sin sinh sqrt square tan tanh trunc logit"""
    return (
        [getattr(torch, name)(x) for name in names.split()],
        x.round(decimals=1),
        x.log10().long(),
    )


@case(floats(None, 3), prelu=nn.PReLU(3))
def activations(m, x):
    names = """elu selu celu gelu silu mish softplus softsign hardtanh hardswish hardsigmoid relu6
    leaky_relu logsigmoid softshrink tanhshrink normalize"""
    others = F.gelu(x, approximate="tanh"), F.softplus(x, 2, 1), F.elu(x, 0.3), m.prelu(x)
    return [getattr(F, name)(x * 3) for name in names.split()], others, F.glu(x.repeat(1, 2))


@case(lambda n: (with_special(n)[:, None], torch.tensor([-2.0, 0.5, 3.0, math.nan])))
def pairs_of_floats(x, y):
    names = """add sub mul div pow maximum minimum fmax fmin atan2 hypot eq ne lt le gt ge
    logical_and logical_or logical_xor"""
    finite = x.nan_to_num(1, 2, 3)
    rounded = [torch.div(finite, y, rounding_mode=mode) for mode in ("floor", "trunc")]
    others = (
        finite % y,
        finite.fmod(y),
        (finite * 1e30).hypot(y),
        y.copysign(finite),
        finite.lerp(y, 0.3),
    )
    others += (x.fmod(2).nan_to_num().signbit(),)
    bounded = x.clamp(-1, 2), x.clamp(min=y), x.clamp_max(0), torch.add(x, y, alpha=2), 2 - x, 2**x
    return [getattr(torch, name)(x, y) for name in names.split()], rounded, others, bounded


@case(lambda n: (ids(40, n, 1) - 20, torch.tensor([-3, 1, 7], dtype=torch.int32)))
def integers(x, y):
    bits = x & y, x | 5, x ^ y, ~x, x << 2, x >> y.abs(), torch.bitwise_left_shift(x, y.abs())
    whole = x // y, x % y, x.fmod(y), x.div(y, rounding_mode="trunc"), x**2, x**3, x.floor()
    more = torch.bitwise_right_shift(x, 1), x.isnan(), ~x.to(torch.uint8), x @ y[None].long()
    return bits, whole, more, x / y, x.abs().sqrt(), x * 0.5, x > 0.5, y + x.sum(), y.sum()


@case(lambda n: (ids(512, n, 1) - 256, torch.tensor([0, 1, 7, 8, 9, 31, 32, 40, 63, 64, -1])))
def shifts_outside_the_width(x, counts):
    dtypes = torch.int8, torch.uint8, torch.int32, torch.int64
    pairs = [(x.to(dtype), counts.to(dtype)) for dtype in dtypes]
    return [(x << n, x >> n, x << 64, x.bitwise_right_shift(-1)) for x, n in pairs]


@case(lambda n: (torch.rand(n, 3) < 0.5, torch.rand(3) < 0.5))
def bools(x, y):
    logic = x & y, x | y, x ^ y, ~x, x + y, x * y, x > y, x == y, x.logical_not(), x.maximum(y)
    reduced = x.sum(0), x.any(1), x.all(), x.amax(0), x.cumsum(1), x.float().any(0), x.max(1)[0]
    others = x.cummax(0), x.cummin(1), x.signbit(), x.add(y, alpha=False)
    return logic, reduced, others, x * 2.5, torch.where(x, 1, 2.5), x.sort(stable=True)


@case(floats(None, 3))
def dtypes(x):
    halves = x.half() * 2 + 1, x.bfloat16().relu(), x.half() + x, x.half() + x.double().sum()
    return halves, (x * 9).to(torch.int8), x.bool(), x.sum(dtype=torch.float64), x.detach()


@case(lambda n: (torch.randn(n * 9000).half() * 30,), sizes=(8,))
def halves_do_not_overflow_between_steps(x):
    large = x[:9] + 1000
    scaled = large * 50 / 100000, large * 1e-8, torch.add(-large, large, alpha=0.5)
    return scaled, x.abs()[:99].sum() / x.shape[0] > 0, x.var(), large.round(decimals=2)


@case(lambda n: (ids(256, n).to(torch.uint8), ids(999, n).int()))
def numbers_wrap_to_the_dtype(small, x):
    return x * 2654435761, small == -1, small < 300, small + 300


@case(floats(None, 3), sizes=(3, 19))
def new_tensors(x):
    n = x.shape[0]
    ranges = (
        torch.arange(n),
        torch.arange(n, 0, -2),
        torch.arange(0, n, 0.5),
        torch.linspace(0, 1, 5),
    )
    filled = x.new_ones(n, 2), torch.zeros_like(x), torch.empty(n, 2).fill_(3), torch.eye(n)
    blank = torch.empty_like(x).copy_(x[0]), torch.empty_strided((2, 3), (3, 1)).zero_()
    triangles = torch.tril_indices(3, 4, -1), torch.triu_indices(3, 4, 1), x.tril(), x.triu(1)
    return ranges, filled, blank, triangles, torch.tensor([1.0, 2, 3]) + x, torch.full((), n)


@case(floats(None, 3))
def sizes(x):
    n = x.shape[0]
    whole = n + 1, n - 9, n * n, (n - 9) // 2, (n - 9) % 4, -n, n**2, x.numel(), abs(n - 5), +n
    real = n / 2, n**0.5, torch.sym_sqrt(n), math.floor(n / 3), math.ceil(n / 3), round(n / 3)
    cut = torch.sym_int(n / 3), math.trunc(n / 3), torch.sym_max(n, 5), torch.sym_min(n, 5)
    tests = n == 4, n != 4, n < 5, n <= 4, n > 4, n >= 4, (n > 3) & (n < 9), (n < 3) | (n > 9)
    chosen = torch.sym_ite(n > 4, n, n + 9), torch.sym_not(n > 4), torch.sym_sum([n, n, 3])
    return whole, real, cut, tests, chosen, x / n, x[: n // 2], x * math.sqrt(x.shape[1])


@case(floats(None, 4, 6), sizes=(4, 19))
def views(x):
    n = x.shape[0]
    shaped = x.view(n, -1), x.reshape(-1, 2, 3), x.flatten(), x.mT.reshape(n * 2, -1), x[:, None]
    cut = x[-1], x[:, -2:, 1::2], x[n // 2 :], x[:, :1].squeeze(1), x.narrow(2, 1, 2), x[..., :99]
    parts = x.split([1, 3], 1), x.chunk(4, -1), x.unbind(1), x.split([1, n - 1])
    joined = torch.cat([x, torch.empty(0), x.long()], -1), torch.stack([x, -x], 2)
    spread = x[:, :1].expand(2, -1, 3, -1), x.repeat(2, 1, 2, 1), x.repeat_interleave(2, 1)
    moved = x.permute(2, 0, -2), x.flip(0, -1), x.roll(2, 2), x.unfold(2, 3, 2), x.diff(dim=1)
    strided = (x + 1).as_strided((2, 3), (1, 2), 1), x.diagonal(1, 1, 2), x.diagonal(-1, 2, 0)
    return shaped, cut, parts, joined, spread, moved, strided, x.diag_embed()


@case(floats(None, 4, 6))
def padding(x):
    modes = [F.pad(x, (2, 1), mode) for mode in ("reflect", "replicate", "circular")]
    return (
        modes,
        [F.interpolate(x[None], (5, 7), mode=mode) for mode in ("nearest", "bilinear")],
        F.pad(x, (1, 2, 0, 1), value=3),
        F.pad(x, (-1, 2, 1, -2)),
        F.pad(x, (x.shape[0], 0)),
    )


@case(lambda n: (torch.randn(5, 4, 6), ids(8, n) - 4, ids(4, n, 2), torch.rand(5, 4) < 0.5))
def indexing(x, i, j, mask):
    single = x[i], x[:, j], x[..., i], x[mask], x[:, mask[0]], x.index_select(1, j[:, 0])
    several = x[i, i], x[:, i[:, None], j], x[i, :, j[:, 1]], x[1, i], x[mask, -1], x[[0, -1]]
    found = mask.nonzero(), x.masked_select(mask[..., None]), torch.where(mask), x.take(i)
    return (
        single,
        several,
        found,
        F.one_hot(j, 4),
        torch.isin(i, j),
        torch.isin(x.sqrt(), x[0].sqrt(), invert=True),
        x.masked_fill(mask[..., None], 9),
    )


@case(lambda n: (torch.randn(5, 4, 6), ids(4, n, 3, 2), ids(5, n)), sizes=(2, 3, 19))
def gathers(x, index, rows):
    whole = x.gather(0, rows[:, None, None].expand(-1, 4, 6)), x[0, 0].gather(0, rows)
    small = index[:2]
    return (
        whole,
        x.gather(0, index),
        x.gather(1, small),
        x.gather(-1, small),
        x[0].take_along_dim(rows[None], 1),
    )


REDUCTIONS = [
    (how, own) for how in ("sum", "prod", "mean", "amax", "amin") for own in (True, False)
]


@case(lambda n: (torch.randn(6, 3), ids(5, n), torch.randn(n, 3).clamp(min=-1).log1p()))
def scatters_of_rows(x, i, rows):
    index, zeros = i[:, None].expand_as(rows), torch.zeros(6, 3)
    reduced = [
        base.scatter_reduce(0, index, rows, how, include_self=own)
        for how, own in REDUCTIONS
        for base in (x, zeros)
    ]
    others = x.index_add(0, i, rows, alpha=2), x.T.index_reduce(1, i, rows.T, "amax")
    return reduced, others, zeros.scatter_add(0, index, rows), x.index_fill(0, i, 7)


@case(lambda n: (ids(9, 4, 6) - 4, ids(4, 3, n), ids(5, 4, n + 1) - 2))
def scatters_of_elements(x, index, source):
    reduced = [x.scatter_reduce(1, index, source, how, include_self=own) for how, own in REDUCTIONS]
    others = (
        x.scatter(1, index, 9),
        x.scatter(1, index, source),
        x.scatter(1, index, 2, reduce="add"),
    )
    return (
        reduced,
        others,
        x.bool().scatter(1, index, True),
        x.bool().scatter_add(1, index, source > 0),
    )


@case(lambda n: (torch.randn(n + 3, 4, 3), torch.randperm(3)[:2] - 3, ids(4, n)))
def assignments(x, i, j):
    a, b, c, d, e, f = (x.clone() for _ in range(6))
    a[i] = x[:2] * 2
    b[i, :, i] = x[0, :, 0]
    c[:, i, i] = 5
    d[x > 0] = -1
    e[1::2, 1] += 1
    f.diagonal(1, 1, 2).mul_(3)
    added = (
        x.index_put((i[:, None], j), x[0, 0], accumulate=True),
        x.index_copy(2, i + 3, x[..., :2]),
    )
    return (
        a,
        b,
        c,
        d,
        e,
        f,
        added,
        x.masked_scatter(x[0] > 0, x.flip(0)),
        x[0].masked_scatter(x > 0, x),
    )


@case(lambda n: (torch.randn(n * 2, 2), torch.tensor([0, n, 0, n])))
def segments(x, lengths):
    offsets = F.pad(lengths.cumsum(0), (1, 0))
    modes = ("sum", "mean", "max", "min", "prod")
    reduced = [torch.segment_reduce(x, how, lengths=lengths) for how in modes]
    started = [torch.segment_reduce(x, how, offsets=offsets, initial=0.5) for how in modes]
    counted = lengths.bincount(minlength=3), lengths.bincount(lengths.float())
    return reduced, started, counted, lengths.repeat_interleave(lengths)


def bags(n):
    lengths = ids(4, n)
    total = int(lengths.sum()) + 2
    return torch.randn(5, 3), ids(5, total), lengths.cumsum(0) - lengths, torch.rand(total)


@case(bags, renormed=nn.Embedding(5, 3, max_norm=1.2))
def embeddings(m, table, values, offsets, weights):
    pooled = [
        F.embedding_bag(values, table, offsets, mode=mode, padding_idx=padding)
        for mode in ("sum", "mean", "max")
        for padding in (None, 0, -1)
    ]
    splits = torch.cat([offsets, torch.full([1], values.shape[0])]).int()
    spoiled = torch.cat([table[:1] * math.nan, table[1:]])
    others = [
        F.embedding_bag(values.int(), table, splits, include_last_offset=True),
        F.embedding_bag(
            values, table, offsets, mode="sum", per_sample_weights=weights, padding_idx=1
        ),
        F.embedding_bag(values.expand(2, -1), table, mode="max"),
        *(
            F.embedding_bag(values, spoiled, offsets, mode=mode, padding_idx=0)
            for mode in ("sum", "mean")
        ),
        F.embedding_bag(values.int(), table, splits, include_last_offset=True, padding_idx=2),
        aten._embedding_bag(table, values, offsets, False, 1)[0],
    ]
    return pooled, others, F.embedding(values, table, 0), m.renormed(values)


@case(floats(None, 4, 3))
def reductions(x):
    plain = x.sum(), x.sum((0, -1), True), x.mean(1), x.prod(2), x.amax((1, 2)), x.amin(), x.max()
    places = (
        x.max(1),
        x.min(-1, True),
        x.argmax(),
        x.argmin(0, True),
        x.argmax(keepdim=True),
        x.min(),
    )
    spread = x.var(1), x.std((1, 2), correction=0, keepdim=True), torch.var_mean(x, 2)
    norms = (
        x.norm(dim=1),
        x.dist(-x, 1),
        x.logsumexp(1),
        F.cosine_similarity(x, x.flip(1)),
        x.nansum(),
    )
    running = x.cumsum(0), x.cumprod(-1), x.softmax(1), x.log_softmax(-1), x.sum().cumsum(0)
    return (
        plain,
        places,
        spread,
        norms,
        running,
        [torch.cdist(x, x[:, :2] * 2, p) for p in (0, 1, 2, math.inf)],
    )


@case(lambda n: (torch.randn(n, 5), ids(6, n, 4)))
def ordering(x, few):
    top = x.topk(2), x.topk(1, 0, largest=False), x.sort(0), x.argsort(descending=True)
    ranked = (
        x.kthvalue(2),
        x.median(),
        x.median(1),
        (x + 1).log().median(1)[0],
        few.sort(stable=True, descending=True),
    )
    bounds = torch.tensor([1, 2, 2, 4])
    found = [
        torch.bucketize(few, bounds, right=True),
        torch.bucketize(x * 3, bounds, out_int32=True),
        torch.searchsorted(few.sort()[0], few, side="right"),
        torch.searchsorted(few, few, sorter=few.argsort()),
    ]
    distinct = few.unique(True, True, True), few.unique_consecutive(True, True), few.unique()
    pairs = few[:, :2].T.reshape(2, -1) % 2
    slices = pairs.unique(True, True, True, 1), pairs.T.unique_consecutive(True, True, 0)
    return top, ranked, found, distinct, slices, few.cummax(1), (x - 1).log().cummin(0)


@case(floats())
def a_scalar_has_a_dim_0(x):
    ordered = x.sort(0), x.topk(1), x.cummax(0), x.max(0), x.argmin(-1), x.flip(0), x.unique()
    one = torch.tensor([0])
    others = x.kthvalue(1), x.median(0), x.unfold(0, 1, 1), x.index_add(0, one, x)
    return ordered, others, x.softmax(-1), x.log_softmax(0), x.index_select(0, one), x.var(0)


@case(floats(None, 6, 4), turns=torch.polar(torch.ones(9, 2), torch.arange(18.0).view(9, 2)))
def complex_numbers(m, x):
    z = torch.view_as_complex(x.view(-1, 6, 2, 2))
    moved = -z[:, [0, 2]].mT.clone().detach()[..., None].expand(-1, -1, -1, 2)[:, :1].squeeze(1)
    rotated = z * m.turns[:6] * 2j + torch.polar(x[..., :2], x[..., 2:]) + x[..., :2] + 1
    picked = z.index_select(1, torch.tensor([1])).flatten(1)[:, 0], z.to(torch.complex128), z[...]
    picked += torch.complex(x[:, :1], x).conj() * 1, F.pad(z, (1, 0), value=3)
    spectra = torch.fft.rfft(x, dim=1, norm="ortho"), torch.fft.fft2(x), torch.fft.ifft(z, dim=0)
    back = torch.fft.irfft(z * z, 11, 1), torch.fft.irfft2(torch.fft.rfft2(x) * z[..., :1])
    return list(map(torch.view_as_real, (moved, rotated, *picked, *spectra))), back, z.abs(), z.imag


@case(lambda n: (ids(2, n + 9, 2).float(),))
def either_part_makes_a_complex_number_true(x):
    return torch.view_as_complex(x).bool()


@case(floats(None, 9000))
def random_numbers(x):
    uniform = torch.rand(x.shape), torch.rand_like(x, dtype=torch.float64)
    normal = torch.randn(x.shape), torch.randn_like(x)
    moments = [(y.mean(1) * 4).round() + (y.std(1) * 4).round() * 9 for y in (*uniform, *normal)]
    return moments, (uniform[0] == torch.rand(x.shape)).all()


@case(lambda n: (torch.randn(n, 2, 3), torch.randn(3, 3), torch.randn(3)))
def products(x, w, v):
    plain = (
        x @ w,
        x @ v,
        v @ w,
        v @ v,
        w.mm(w.T),
        F.linear(x, w.T),
        w.mv(v),
        x.bmm(x.mT),
        F.linear(x, w, v),
        F.linear(v, w),
    )
    added = v.addmm(w, w, beta=2, alpha=3), v.addmv(w, v), x.baddbmm(x @ x.mT, x, beta=0)
    others = torch.einsum("nab,bc->can", x, w), torch.tensordot(x, w, 1), v.outer(v)
    return plain, added, others, F.bilinear(x, x, w[None].repeat(2, 1, 1), v[:2])


PATTERN = torch.tensor([[0, 2.0, 0], [0, 0, 0], [3, 0, 4]])


@case(
    lambda n: (torch.randn(3, 4), (PATTERN * n).to_sparse(), ids(3, 2, 4)),
    coo=PATTERN.to_sparse(),
    csr=PATTERN.to_sparse_csr(),
)
def sparse_tensors(m, x, given, edges):
    x = x.view(3, 4)  # PyTorch exports `torch.sparse.mm` at fixed sizes only.
    made = torch.sparse_coo_tensor(edges, x[0], (3, 3))
    products = (
        torch.sparse.mm(m.coo, x),
        m.csr @ x,
        given.mm(x),
        torch.sparse.mm(made.coalesce(), x),
    )
    added = F.linear(given, x.T), torch.addmm(x, m.coo, x, beta=2)
    return products, added, m.coo.t() @ x, made.detach().to_dense(), given.double().to_dense()


@case(lambda n: (ids(2, 2, 9), (ids(5, 9) - 2) * 0.75))
def a_cast_sees_the_sum_of_coalesced_entries(edges, values):
    made, flags = (torch.sparse_coo_tensor(edges, x, (2, 3)) for x in (values, values > 0))
    summed = made.coalesce().t().bool(), made.coalesce().double().int(), flags.coalesce().float()
    return [x.to_dense() for x in (*summed, made.int())]


def trained(norm):
    for tensor in norm.state_dict().values():
        tensor.copy_(torch.rand(tensor.shape) + 0.5)
    return norm


@case(
    floats(None, 4, 3),
    norms=nn.ModuleList(
        [
            *(trained(norm) for norm in (nn.LayerNorm([4, 3]), nn.BatchNorm1d(4), nn.RMSNorm(3))),
            *(trained(norm) for norm in (nn.GroupNorm(2, 4), nn.InstanceNorm1d(4, affine=True))),
            nn.LayerNorm(3, elementwise_affine=False),
            nn.BatchNorm1d(4, affine=False, track_running_stats=False),
            nn.Dropout(),
        ]
    ),
)
def norms(m, x):
    return [norm(x) for norm in m.norms], aten.native_dropout(x, 0.5, False)[0]


@case(lambda n: (torch.randn(2, 4, n, 3), torch.randn(2, 2, n + 1, 3), torch.rand(n, n) < 0.4))
def attention(q, k, mask):
    attend = F.scaled_dot_product_attention
    masked = attend(q, q, -q, mask), attend(q, q, q, mask.float(), scale=2.0)
    return masked, attend(q, k, k, is_causal=True, enable_gqa=True)


@case(
    floats(None, 5, 3),
    layers=nn.ModuleList(
        [
            nn.GRU(3, 2, 2, batch_first=True, bidirectional=True, dropout=0.5),
            nn.LSTM(3, 2, 2, batch_first=True, bidirectional=True),
            nn.RNN(3, 2, bias=False, batch_first=True),
            nn.RNN(3, 2, nonlinearity="relu", batch_first=True),
        ]
    ),
    time_first=nn.GRU(3, 3),
    cells=nn.ModuleList([nn.GRUCell(3, 2), nn.LSTMCell(3, 2)]),
)
def recurrent(m, x):
    started = m.time_first(x.transpose(0, 1), x[None, :, 0])
    return [layer(x) for layer in m.layers], started, [cell(x[:, 0]) for cell in m.cells]


@case(
    lambda n: (torch.randn(2, 4, n + 6), torch.randn(n, 4, 7, 6)),
    lines=nn.ModuleList(
        [nn.Conv1d(4, 2, 3, 2, 1), nn.Conv1d(4, 4, 2, padding="same", dilation=3, groups=4)]
    ),
    planes=nn.Conv2d(4, 6, (3, 2), (1, 2), (2, 0), groups=2, bias=False),
)
def windows(m, line, plane):
    lines = (
        [conv(line) for conv in m.lines],
        F.max_pool1d(line[..., :6], 3, 2, 1),
        F.avg_pool1d(line, 3, 1, 1),
    )
    largest = F.max_pool2d(plane, 2, ceil_mode=True), F.max_pool2d(plane[0], (3, 1), 1, dilation=2)
    means = F.avg_pool2d(plane, 3, 2, 1, True, False), F.avg_pool2d(plane, 2, divisor_override=3)
    cubes = F.max_pool3d(plane, 2), F.avg_pool3d(plane, 2), F.adaptive_avg_pool3d(plane, 3)
    adaptive = (
        F.adaptive_avg_pool1d(line, 4),
        F.adaptive_max_pool1d(line, 1),
        F.adaptive_avg_pool2d(plane, (3, 4)),
    )
    return lines, m.planes(plane), largest, means, cubes, adaptive, F.adaptive_max_pool3d(plane, 2)


@case(floats(None, 3), w=torch.tensor([0.5, -1, 2]))
def control_flow(m, x):
    chosen = torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x * m.w, (x,))
    repeated = while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * m.w), (torch.tensor(0), x))
    scanned = scan(lambda total, row: (total + row, total * m.w), torch.zeros(3), x)
    return chosen, repeated, scanned, map_rows(lambda row: row * m.w, x)


@case(lambda n: (torch.randn(9, 2), ids(5, n)))
def sizes_from_data(x, i):
    count = i.max().item()
    aten.sym_constrain_range(count, min=0, max=9)
    torch._assert_async(i.min() >= 0, "negative")
    return x[:count], torch.zeros(count + 1).index_add(0, i, i.float()), x * x[0, 0].item()


@pytest.mark.parametrize("name", CASES)
def test_a_rule_agrees_with_pytorch(name, monkeypatch):
    def noting(*arguments):
        USED.add(id(rule := find_rule(*arguments)))
        return rule

    monkeypatch.setattr(walk, "find_rule", noting)
    function, make, sizes, members = CASES[name]
    assert_imports(function, make, sizes, **members)
    USED.add(name)


@pytest.mark.parametrize(
    ("function", "x"),
    [(operator.not_, True), (torch.sym_not, False), (torch.sym_int, -2.5), (operator.pos, -3)],
)
def test_arithmetic_that_an_export_mostly_simplifies(function, x):
    USED.add(id(rule := find_rule(function)))
    assert rule.lower(Draft(), x).value == function(x)


def test_the_size_and_its_bounds_in_older_exports():
    rules = find_rule(aten.sym_numel.default), find_rule(aten.sym_constrain_range.default)
    USED.update(map(id, rules))
    g, x = Draft(), Node(Kind.INPUT, "x", attrs={"dtype": "int64", "shape": (None, 2)})
    rules[1].lower(g, size := rules[0].lower(g, Tensor(x, 0, "int64", (None, 2))), min=3, max=5)
    session = sporadic.Session(emit([x], {"size": [g.checked(size)]}))
    assert session.run({"x": [[0, 0]] * 2})["size"] == 4
    for rows, message in (1, "at least 3"), (3, "at most 5"):
        with pytest.raises(sporadic.Error, match=message):
            session.run({"x": [[0, 0]] * rows})


def test_each_rule_has_a_case():
    if not USED.issuperset(CASES):
        pytest.skip("it needs all the cases to have passed")
    tables = (COMPLEX_RULES, RULES, SPARSE_RULES)
    unused = [name for table in tables for name, rule in table.items() if id(rule) not in USED]
    assert not unused, " ".join(unused)
