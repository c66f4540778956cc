"""The dense, lookup and string operators in TensorFlow's terms.

Each function takes TensorFlow's tensors in the order of our signature, and our attributes by name.
"""

import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import Lacks, tensorflow_gnn, tensorflow_layers
from .tensorflow_training import TRAINING

raw = tf.raw_ops
Function = Callable[..., Any]


def _renamed(op: str, **defaults: Any) -> Function:
    function = getattr(raw, op)
    names = inspect.signature(function).parameters
    return lambda *inputs, **attrs: function(
        **dict(zip(names, inputs, strict=False)), **defaults | attrs
    )


def _without(attr: str, function: Function) -> Function:
    """For an attribute that chooses what TensorFlow always does."""
    return lambda *inputs, **attrs: function(
        *inputs, **{name: value for name, value in attrs.items() if name != attr}
    )


def _wide(*indices: Any) -> list[Any]:
    """Our index inputs need not have one dtype."""
    return [tf.cast(index, tf.int64) if index.dtype == tf.int32 else index for index in indices]


def _with_wide_indices(op: str) -> Function:
    return lambda x, *indices, **attrs: _renamed(op)(x, *_wide(*indices), **attrs)


def _in_float32(function: Function) -> Function:
    """For a composition, whose intermediate results would otherwise be rounded to 16 bits."""

    def widened(*inputs: Any, **attrs: Any) -> Any:
        narrow = {x.dtype for x in inputs if x is not None} & {tf.float16, tf.bfloat16}
        if not narrow:
            return function(*inputs, **attrs)
        wide = [
            tf.cast(x, tf.float32) if x is not None and x.dtype in narrow else x for x in inputs
        ]
        dtype = next(x.dtype for x in inputs if x is not None and x.dtype.is_floating)
        return tf.nest.map_structure(lambda y: tf.cast(y, dtype), function(*wide, **attrs))

    return widened


def _axes(axis: list[int] | None, rank: int) -> Any:
    return tf.constant(list(range(rank)) if axis is None else axis, tf.int32)


def _reduction(op: str) -> Function:
    return lambda x, axis=None, **attrs: _renamed(op)(x, _axes(axis, x.ndim), **attrs)


def _sparse_reduction(op: str) -> Function:
    return lambda *coo, axis=None, **attrs: _renamed(op)(*coo, _axes(axis, len(coo[2])), **attrs)


def _along(op: str, default: int) -> Function:
    """For an operator that takes the axis as its last input."""
    return lambda *inputs, axis=default, **attrs: _renamed(op)(*inputs, axis, **attrs)


def _flush_subnormal(x: Any) -> Any:
    if not x.dtype.is_floating:
        raise ValueError("x is not a float")
    least = 2.0 ** (-1022 if x.dtype == tf.float64 else -126)
    return tf.where(abs(x) < least, x * 0, x)


def _assert(condition: Any, x: Any, message: str = "") -> Any:
    raw.Assert(condition=tf.reduce_all(condition), data=[message])
    return x


def _matmul(x: Any, y: Any, transpose_a: bool = False, transpose_b: bool = False) -> Any:
    return raw.BatchMatMulV2(x=x, y=y, adj_x=transpose_a, adj_y=transpose_b)


def _running_max(x: Any, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Any:
    length = x.shape[axis]
    spans = [
        tf.range(i + exclusive, length) if reverse else tf.range(i + 1 - exclusive)
        for i in range(length)
    ]
    maxima = [tf.reduce_max(tf.gather(x, span, axis=axis), axis) for span in spans]
    return tf.stack(maxima, axis) if maxima else x


def _top_k(x: Any, k: Any, largest: bool = True) -> Any:
    mirrored = tf.negative if x.dtype.is_floating else tf.bitwise.invert
    values, indices = raw.TopKV2(input=x if largest else mirrored(x), k=k, index_type=tf.int64)
    return values if largest else mirrored(values), indices


def _search_sorted(rows: Any, values: Any, right: bool = False) -> Any:
    queries = tf.reshape(values, [-1]) if rows.ndim == 1 else values
    found = tf.searchsorted(rows, queries, "right" if right else "left", tf.int64)
    return tf.reshape(found, values.shape)


def _quantized_rows(
    table: Any,
    ids: Any,
    bits: int,
    width: int,
    skips_negative: bool = False,
    first_id: int | None = None,
) -> tuple[Any, Any]:
    flat = tf.cast(tf.reshape(ids, [-1]), tf.int64)
    taken = flat if first_id is None else tf.concat([[first_id], flat], 0)
    found = tf.gather(table, tf.maximum(taken, 0) if skips_negative else taken)
    if bits == 16:
        rows = tf.cast(tf.bitcast(tf.reshape(found, [-1, width, 2]), tf.float16), tf.float32)
    else:
        codes, grid = found[:, :-8], tf.bitcast(tf.reshape(found[:, -8:], [-1, 2, 4]), tf.float32)
        if bits == 4:
            codes = tf.concat([codes % 16, codes[:, width % 2 :] // 16], 1)
        rows = grid[:, 1:] + grid[:, :1] * tf.cast(codes, tf.float32)
    rows = tf.where(taken[:, None] < 0, 0.0, rows)
    places = tf.range(len(taken) - len(flat), len(taken), dtype=tf.int64)
    return (
        tf.reshape(rows, [*ids.shape, width]) if first_id is None else rows,
        tf.reshape(tf.where(flat < 0, tf.constant(-1, tf.int64), places), ids.shape),
    )


def _scatter(x: Any, indices: Any, updates: Any, reduce: str = "replace") -> Any:
    if reduce != "prod":
        kind = {"replace": "Update", "sum": "Add", "max": "Max", "min": "Min"}[reduce]
        return _renamed(f"TensorScatter{kind}")(x, indices, updates)
    dims = x.shape[: indices.shape[-1]]
    ids = tf.gather_nd(tf.reshape(tf.range(dims.num_elements()), dims), indices)
    return x * tf.reshape(tf.math.unsorted_segment_prod(updates, ids, dims.num_elements()), x.shape)


def _concat(tensors: list[Any], axis: int = 0) -> Any:
    if len(tensors) == 1:
        raise Lacks("no way to concatenate a single tensor")
    return raw.ConcatV2(values=tensors, axis=axis)


def _bincount(array: Any, size: Any, weights: Any, **attrs: Any) -> Any:
    return _renamed("DenseBincount")(*_wide(array, tf.squeeze(size)), weights, **attrs)


def _lookup(x: Any, keys: Any, values: Any, default_value: Any) -> Any:
    # A table holds few dtypes, so this one holds positions.
    (x, keys), count = _wide(x, keys), len(values)
    positions = tf.lookup.KeyValueTensorInitializer(keys, tf.range(count, dtype=tf.int64))
    table = tf.lookup.StaticHashTable(positions, count, experimental_is_anonymous=True)
    return tf.gather(tf.concat([values, [default_value]], 0), table.lookup(x))


def _pool(params: Any, ids: Any, rows: Any, count: Any, weights: Any, combiner: str) -> Any:
    if len(weights) == 0:
        weights = tf.ones(ids.shape, params.dtype)
    weights = tf.reshape(weights, [len(ids)] + [1] * (params.ndim - 1))
    sums = tf.math.unsorted_segment_sum(tf.gather(params, ids) * weights, rows, count)
    if combiner == "sum":
        return sums
    terms = {"mean": weights, "sqrtn": weights * weights}[combiner]
    total = tf.math.unsorted_segment_sum(terms, rows, count)
    return tf.math.divide_no_nan(sums, total if combiner == "mean" else tf.sqrt(total))


def _bags(params: Any, ids: Any, row_splits: Any, weights: Any, combiner: str = "sum") -> Any:
    bags = tf.RaggedTensor.from_row_splits(ids, row_splits)
    return _pool(params, ids, bags.value_rowids(), bags.nrows(), weights, combiner)


def _sparse_bags(
    params: Any, indices: Any, ids: Any, shape: Any, weights: Any, combiner: str = "sum"
) -> Any:
    count = tf.reduce_prod(shape[:-1])
    rows = tf.gather_nd(tf.reshape(tf.range(count), shape[:-1]), indices[:, :-1])
    pooled = _pool(params, ids, rows, count, weights, combiner)
    return tf.reshape(pooled, [*shape[:-1], *params.shape[1:]])


def _safe_lookup(
    params: Any,
    indices: Any,
    ids: Any,
    shape: Any,
    weights: Any,
    combiner: str = "mean",
    default_id: int | None = None,
    validate_indices: bool = True,
) -> Any:
    bags = [
        None if x is None else tf.SparseTensor(indices, x, shape) for x in (*_wide(ids), weights)
    ]
    return tf.nn.safe_embedding_lookup_sparse(params, *bags, combiner, default_id)


def _layer_norm(x: Any, scale: Any, bias: Any, axis: Any = (-1,), epsilon: float = 1e-5) -> Any:
    mean, variance = tf.nn.moments(x, tf.constant(axis, tf.int32), keepdims=True)
    y = (x - mean) * tf.math.rsqrt(variance + epsilon)
    y = y if scale is None else y * tf.broadcast_to(scale, x.shape)
    return y if bias is None else y + tf.broadcast_to(bias, x.shape)


def _sampled_product(indices: Any, a: Any, b: Any) -> Any:
    rows, columns = tf.unstack(indices, 2, axis=1)
    return tf.einsum("...k,...k->...", tf.gather(a, rows), tf.gather(b, columns))


def _csr_sampled_product(indptr: Any, indices: Any, a: Any, b: Any) -> Any:
    rows = tf.RaggedTensor.from_row_splits(indices, indptr).value_rowids()
    return _sampled_product(tf.stack(_wide(rows, indices), 1), a, b)


def _unsorted_segment_mean(x: Any, segment_ids: Any, num_segments: Any) -> Any:
    return tf.math.unsorted_segment_mean(x, segment_ids, tf.squeeze(num_segments))


def _sum_to(x: Any, shape: Any) -> Any:
    axes = raw.BroadcastGradientArgs(s0=tf.cast(shape, tf.int64), s1=tf.shape(x, tf.int64)).r0
    return tf.reshape(raw.Sum(input=x, axis=axes), shape)


def _sampler(true_classes: Any, **attrs: Any) -> Any:
    # This drops the cached kernels, and with them the random streams: a case is a node's first run.
    tf.random.set_seed(None)
    sample = _renamed("LogUniformCandidateSampler", num_true=true_classes.shape[-1], unique=True)
    return sample(true_classes, **attrs)


# An operator that is not here has our name and signature.
FUNCTIONS: dict[str, Function] = {
    "Add": _renamed("AddV2"),
    "ReLU": _renamed("Relu"),
    "LeakyReLU": _renamed("LeakyRelu"),
    "Select": _renamed("SelectV2"),
    "EigenLog": lambda x, plus_one=False: (raw.Log1p if plus_one else raw.Log)(x=x),
    "FlushSubnormal": _flush_subnormal,
    "Cast": lambda x, dtype, saturate=True: raw.Cast(x=x, DstT=dtype),
    "SparseAdd": _without("drop_nan", _renamed("SparseAdd")),
    "Assert": _assert,
    **{f"Reduce{op}": _reduction(op) for op in ("Sum", "Mean", "Prod", "Max", "Min", "Any", "All")},
    "SumTo": _sum_to,
    "Argmax": _along("ArgMax", -1),
    "Argmin": _along("ArgMin", -1),
    "CumSum": _along("Cumsum", 0),
    "CumProd": _in_float32(_along("Cumprod", 0)),
    "CumMax": _running_max,
    "TopK": _top_k,
    "QuantizedRows": _quantized_rows,
    "SearchSorted": _search_sorted,
    "ScatterNd": _in_float32(_scatter),
    "MatMul": _matmul,
    "TensorShape": _renamed("Shape", out_type="int64"),
    "ExpandDims": _along("ExpandDims", 0),
    "Transpose": lambda x, perm: raw.Transpose(x=x, perm=tf.constant(perm, tf.int32)),
    "Slice": _with_wide_indices("Slice"),
    "StridedSlice": _with_wide_indices("StridedSlice"),
    "Concat": _concat,
    "Stack": _renamed("Pack"),
    "Gather": _along("GatherV2", 0),
    "NonZero": _renamed("Where"),
    "Bincount": _bincount,
    "Lookup": _lookup,
    "SparseReduceSum": _sparse_reduction("SparseReduceSum"),
    "SparseReduceMax": _without("spread_nan", _sparse_reduction("SparseReduceMax")),
    **{
        op: _without("spread_nan", _renamed(op))
        for op in ("SegmentMax", "SegmentMin", "UnsortedSegmentMax", "UnsortedSegmentMin")
    },
    "EmbeddingBag": _in_float32(_bags),
    "SparseEmbeddingBag": _in_float32(_sparse_bags),
    "SafeEmbeddingLookup": _in_float32(_safe_lookup),
    "LayerNorm": _in_float32(_layer_norm),
    "Attention": _in_float32(tensorflow_layers.attention),
    "RNN": _in_float32(tensorflow_layers.rnn),
    "GRU": _in_float32(tensorflow_layers.gru),
    "LSTM": _in_float32(tensorflow_layers.lstm),
    "Convolution": _in_float32(tensorflow_layers.convolution),
    "Pool": _in_float32(tensorflow_layers.pool),
    "SDDMM": _in_float32(_csr_sampled_product),
    "SparseSDDMM": _in_float32(_sampled_product),
    "SegmentMean": _in_float32(_renamed("SegmentMean")),
    "UnsortedSegmentMean": _in_float32(_unsorted_segment_mean),
    "SegmentSoftmax": _in_float32(tensorflow_gnn.segment_softmax),
    "EdgesToCSR": tensorflow_gnn.edges_to_csr,
    "SpMM": _in_float32(tensorflow_gnn.spmm),
    "EdgeSum": tensorflow_gnn.edge_sum,
    "EdgeSoftmax": _in_float32(tensorflow_gnn.edge_softmax),
    "StringSplit": _renamed("StringSplitV2", sep=""),
    "LogUniformCandidateSampler": _sampler,
    **TRAINING,
}
