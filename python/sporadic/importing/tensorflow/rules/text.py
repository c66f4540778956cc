"""Strings: formatting, matching, splitting and joining."""

import itertools
from typing import Any

from sporadic.importing.checks import as_scalar, have_one_shape, require_equal
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import axes_of, flat, head, is_index, tail, take, text_of
from sporadic.importing.nodes import Tensor, Unsupported

from .encodings import bytes_of, one_byte_strings
from .subnormals import flushed
from .table import formulas, rule, same

_FORMAT = "precision scientific shortest width fill"

same("StringLower StringUpper", takes="encoding")
same("StringLength", takes="unit")
same("StringStrip")
same("StringToHashBucketFast", takes="num_buckets")
same("StringToNumber", takes="out_type")

formulas(
    StringToHashBucket=lambda g, x, *, num_buckets: g.StringHash(
        x, method="murmurhash", num_buckets=num_buckets
    ),
    StringToHashBucketStrong=lambda g, x, *, num_buckets, key: g.StringHash(
        x, method="siphash", num_buckets=num_buckets, key=key
    ),
)


@rule("AsString", takes=_FORMAT)
def _as_string(g: Draft, x: Tensor, *, width: int, precision: int, **style: Any) -> Tensor:
    width, precision = max(width, -1), max(precision, -1)
    if x.dtype == "string":
        return _padded(g, x, width, precision, style["fill"]) if width > 0 else x
    # A subnormal number shows only in these, and is lost as TensorFlow widens it to float64.
    if x.dtype != "float64" and (style["scientific"] or style["shortest"] or precision > 6):
        x = flushed(g, x)
    return g.AsString(x, width=width, precision=precision, **style)


def _padded(g: Draft, x: Tensor, width: int, precision: int, fill: str) -> Tensor:
    x = g.RegexReplace(x, pattern=r"\x00\C*", rewrite="")  # As a string of C would end.
    if precision >= 0:
        x = g.Substr(x, g.constant(0), g.constant(precision))
    used = g.Minimum(g.StringLength(x), width)
    spaces = g.Substr(g.constant(b" " * width, "string"), used, g.constant(-1))
    return g.StringJoin([x, spaces] if fill == "-" else [spaces, x])


@rule("StringFormat", ignores="summarize")
def _format(g: Draft, inputs: list[Tensor], *, template: str, placeholder: str) -> Tensor:
    if any(x.rank != 0 or x.dtype == "string" for x in inputs):
        raise Unsupported("only single numbers can be formatted")
    first, *texts = (g.constant(text.encode(), "string") for text in template.split(placeholder))
    numbers = [_numeral(g, x) for x in inputs]
    return g.StringJoin([first, *itertools.chain(*zip(numbers, texts, strict=True))])


def _numeral(g: Draft, x: Tensor) -> Tensor:
    """A float gets more digits if the usual ones would not give it back."""
    if not x.is_float:
        return g.AsString(g.Cast(x, dtype="int32") if x.dtype == "bool" else x)
    dtype, digits = ("float64", (15, 17)) if x.dtype == "float64" else ("float32", (6, 9))
    x = flushed(g, g.Cast(x, dtype=dtype))
    usual, longer = (g.AsString(x, shortest=True, precision=count) for count in digits)
    return g.Select(g.Equal(g.StringToNumber(usual, out_type=dtype), x), usual, longer)


@rule("Substr")
def _substring(g: Draft, x: Tensor, start: Tensor, length: Tensor, *, unit: str) -> Tensor:
    g.require(have_one_shape(g, start, length), "pos and len must have one shape")
    if unit == "UTF8_CHAR":  # TensorFlow does not take a negative length for all the rest here.
        is_valid = g.GreaterEqual(g.Maximum(start, length), 0)
        g.require(is_valid, "pos and len must not both be negative")
        length = g.Maximum(length, 0)
    return g.Substr(x, start, length, unit=unit)


def _matching(op: str, g: Draft, x: Tensor, **attrs: Any) -> Tensor:
    g.apply(op, g.zero("string"), **attrs)  # It is folded, and so refuses a bad pattern now.
    return g.apply(op, x, **attrs)[0]


formulas(
    StaticRegexFullMatch=lambda g, x, *, pattern: _matching(
        "RegexFullMatch", g, x, pattern=pattern
    ),
    RegexFullMatch=lambda g, x, pattern: _matching(
        "RegexFullMatch", g, x, pattern=text_of(pattern, "the pattern")
    ),
)


@rule("StaticRegexReplace", takes="pattern rewrite replace_global")
def _replace_static(g: Draft, x: Tensor, **attrs: Any) -> Tensor:
    return _matching("RegexReplace", g, x, **attrs)


@rule("RegexReplace", takes="replace_global")
def _replace(g: Draft, x: Tensor, pattern: Tensor, rewrite: Tensor, **attrs: bool) -> Tensor:
    texts = {"pattern": text_of(pattern, "the pattern"), "rewrite": text_of(rewrite, "the rewrite")}
    return _replace_static(g, x, **texts, **attrs)


@rule("StringSplitV2")
def _split(g: Draft, x: Tensor, separator: Tensor, *, maxsplit: int) -> list[Tensor]:
    return g.apply("StringSplit", x, sep=text_of(separator, "the separator"), maxsplit=maxsplit)


@rule("StringSplit")
def _split_at_characters(
    g: Draft, x: Tensor, delimiter: Tensor, *, skip_empty: bool
) -> list[Tensor]:
    """TensorFlow 1's form, in which an empty string has no token, even without `skip_empty`."""
    characters = text_of(delimiter, "the delimiter")
    if not characters:
        codes, splits = bytes_of(g, x)
        return g.apply("RaggedTensorToSparse", [splits], one_byte_strings(g, codes))
    if not characters.isascii():
        raise Unsupported("the delimiter is not ASCII")
    separator = characters[0]
    if others := "".join(rf"\x{ord(other):02x}" for other in characters[1:]):
        x = g.RegexReplace(x, pattern=f"[{others}]", rewrite=separator.replace("\\", "\\\\"))
    indices, tokens, _ = g.apply("StringSplit", x, sep=separator)
    rows, height = take(g, indices, 0, axis=1), g.size(x)
    texts = tokens if skip_empty else take(g, x, rows)
    kept = flat(g, g.NonZero(g.NotEqual(texts, g.zero("string"))))
    splits = g.COO2CSR(take(g, rows, kept), height)
    return g.apply("RaggedTensorToSparse", [splits], take(g, tokens, kept))


@rule("StringJoin")
def _join(g: Draft, inputs: list[Tensor], *, separator: str) -> Tensor:
    joined = g.StringJoin(inputs, separator=separator)
    for x in inputs:
        with g.unless(g.Equal(g.rank(x), 0)):
            g.require(have_one_shape(g, x, joined), "the strings must have one shape, or none")
    return joined


@rule("ReduceJoin")
def _join_along(g: Draft, x: Tensor, axes: Tensor, *, keep_dims: bool, separator: str) -> Tensor:
    """The first of the axes varies fastest."""
    rank, dims = x.known_rank(), g.dims(x)
    joined = [axis + rank if axis < 0 else axis for axis in reversed(axes_of(axes))]
    kept = [axis for axis in range(rank) if axis not in joined]
    if kept + joined != list(range(rank)):
        x = g.Transpose(x, perm=kept + joined)
    count, width = (g.product([dims[axis] for axis in some]) for some in (kept, joined))
    ids = g.BroadcastTo(g.ExpandDims(g.count_to(count), axis=1), [count, width])
    strings = g.UnsortedSegmentJoin(flat(g, x), flat(g, ids), count, separator=separator)
    shape = [dims[a] if a in kept else 1 for a in range(rank) if keep_dims or a in kept]
    return g.Reshape(strings, shape)


@rule("UnsortedSegmentJoin")
def _join_segments(g: Draft, x: Tensor, ids: Tensor, count: Tensor, *, separator: str) -> Tensor:
    count = g.Cast(as_scalar(g, count, "num_segments"), dtype="int64")
    attrs = {"separator": separator, "skip_leading_empty": True}
    if x.rank == ids.rank == 1:
        return g.UnsortedSegmentJoin(x, ids, count, **attrs)
    outer, inner = (part(g, g.shape(x), g.rank(ids)) for part in (head, tail))
    require_equal(g, g.size(outer), g.rank(ids), "segment_ids must not have more dims than inputs")
    g.require(g.Equal(outer, g.shape(ids)), "segment_ids must have the first dims of inputs")
    ids, width = g.Cast(g.Reshape(ids, [-1, 1]), dtype="int64"), g.ReduceProd(inner)
    g.require(is_index(g, ids, count), "an id is out of range")
    places = flat(g, g.Add(g.Mul(ids, width), g.count_to(width)))
    strings = g.UnsortedSegmentJoin(flat(g, x), places, g.Mul(count, width), **attrs)
    return g.Reshape(strings, g.Concat([g.vector([count]), inner], axis=0))


same(
    "StringNGrams",
    takes="separator ngram_widths left_pad right_pad pad_width preserve_short_sequences",
)
