"""What TensorFlow's graph optimiser, Grappler, does to arithmetic before a model is served.

Only the rewrites that can change a result are here. Each is offered an op about to be lowered, and
gives its result, or None if Grappler leaves the op as it is.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from sporadic.importing.checks import cannot_stretch
from sporadic.importing.draft import Draft
from sporadic.importing.nodes import Tensor

from .rules import RULES
from .values import Origin, origin_of

# Their last bit depends on the implementation, so TensorFlow itself folds them.
_INEXACT = {"Exp", "Expm1", "Log", "Log1p", "Pow", "Reciprocal", "Rsqrt"}
_INEXACT |= {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan"}
_OF_SHAPE_ALONE = {"OnesLike", "Shape", "ShapeN", "Size", "ZerosLike"}

_SUMS = ("AddV2", "Add", "Sub")
_ROOTS_AND_INVERSES = {0.5: "Sqrt", -0.5: "Rsqrt", -1: "Reciprocal"}
_RISING = {"Ceil", "Elu", "Erf", "Exp", "Expm1", "Floor", "Log", "Log1p", "Relu", "Relu6", "Rint"}
_RISING |= {"Selu", "Sigmoid", "Sign", "Softplus", "Softsign", "Sqrt", "Tanh"}
_RISING |= {"Acosh", "Asin", "Asinh", "Atan", "Atanh", "Sinh"}
_FALLING = {"Acos", "Erfc", "Neg", "Rsqrt"}
_OPPOSITES = {"Less": "GreaterEqual", "Greater": "LessEqual", "Max": "Min", "ArgMax": "ArgMin"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}


def new_origin(op_type: str, inputs: Sequence[Tensor], is_stateful: bool = False) -> Origin:
    if op_type == "Rank":
        is_literal = inputs[0].rank is not None
    elif op_type in _OF_SHAPE_ALONE:
        is_literal = all(x.size is not None for x in inputs)
    else:
        is_literal = not is_stateful and all(origin_of(x).is_literal for x in inputs)
    return Origin(op_type, inputs, is_literal)


def rewritten(g: Draft, op_type: str, inputs: Sequence[Tensor], **attrs: Any) -> Tensor | None:
    if all(origin_of(x).is_literal for x in inputs):
        return _folded(g, op_type, inputs)
    if op_type not in _REWRITES:
        return None
    return _REWRITES[op_type](g, *inputs, **attrs)


def _apply(g: Draft, op_type: str, *inputs: Tensor, **attrs: Any) -> Tensor:
    """As if the model had this op, which may be rewritten in its turn."""
    if result := rewritten(g, op_type, inputs, **attrs):
        return result
    lowered = RULES[op_type].lower(g, *inputs, **attrs)
    tensor: Tensor = tf.nest.flatten(lowered)[0]
    return replace(tensor, origin=new_origin(op_type, inputs))


def _folded(g: Draft, op_type: str, inputs: Sequence[Tensor]) -> Tensor | None:
    if op_type not in _INEXACT or any(x.value is None or not x.is_float for x in inputs):
        return None
    operands = {name: x.value for name, x in zip("xy", inputs, strict=False)}
    value = getattr(tf.raw_ops, op_type)(**operands).numpy()
    return replace(g.constant(value, inputs[0].dtype), origin=new_origin(op_type, inputs))


def _is_number(literal: Tensor, number: float, beside: Tensor) -> bool:
    """Whether it is all that number, and leaves the shape of the other operand as it is."""
    is_known = origin_of(literal).is_literal and literal.value is not None
    return is_known and bool(np.all(literal.value == number)) and cannot_stretch(literal, beside)


def _literal_last(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return (y, x) if origin_of(x).is_literal else (x, y)


def _sole_use_of(x: Tensor, *op_types: str) -> Sequence[Tensor]:
    """The inputs of the op that made x, if it has such a type and nothing else reads x."""
    return (
        origin_of(x).inputs
        if origin_of(x).op_type in op_types and not origin_of(x).is_shared
        else ()
    )


def _divide(g: Draft, x: Tensor, y: Tensor, product: str = "Mul") -> Tensor | None:
    if y.is_float and origin_of(y).is_literal:
        return _apply(g, product, _apply(g, "Reciprocal", y), x)
    if (square := _sole_use_of(y, "Sqrt")) and not _is_number(x, 1, y):
        return _apply(g, product, _apply(g, "Rsqrt", *square), x)
    return None


def _add(op_type: str, g: Draft, x: Tensor, y: Tensor) -> Tensor | None:
    total, literal = _literal_last(x, y)
    if not x.is_float:
        return None
    if _is_number(literal, 0, total):
        return _apply(g, "Neg", total) if op_type == "Sub" and total is y else total
    is_exponential = origin_of(x).op_type == "Exp" and x.rank is not None
    if op_type == "Sub" and is_exponential and _is_number(y, 1, x):
        return _apply(g, "Expm1", *origin_of(x).inputs)
    return _regroup(op_type, g, x, y)


class _Operand(NamedTuple):
    """An operand of a sum or product."""

    tensor: Tensor
    is_negated: bool


def _operands(
    op_type: str, inputs: Sequence[Tensor], is_negated: bool
) -> tuple[_Operand, _Operand]:
    """The two operands, with a literal one last."""
    x, y = inputs
    first, second = _Operand(x, is_negated), _Operand(y, is_negated != (op_type == "Sub"))
    return (second, first) if origin_of(x).is_literal else (first, second)


def _regroup(op_type: str, g: Draft, x: Tensor, y: Tensor) -> Tensor | None:
    """Moves a literal down a sum or product: `a - b + 1` becomes `a + (1 - b)`."""
    family = _SUMS if op_type in _SUMS else ("Mul",)
    rest, literal = _operands(op_type, (x, y), False)
    if x.dtype not in ("float32", "float64") or not origin_of(literal.tensor).is_literal:
        return None
    passed = []
    while not origin_of(rest.tensor).is_literal and (inputs := _sole_use_of(rest.tensor, *family)):
        outer, inner = _operands(origin_of(rest.tensor).op_type, inputs, rest.is_negated)
        if not origin_of(inner.tensor).is_literal and _is_larger(literal.tensor, outer.tensor):
            break
        passed.append(outer)
        rest = inner

    def join(a: _Operand, b: _Operand) -> _Operand:
        if a.is_negated == b.is_negated:
            return _Operand(_apply(g, family[0], a.tensor, b.tensor), a.is_negated)
        kept, taken = (b, a) if a.is_negated else (a, b)
        return _Operand(_apply(g, "Sub", kept.tensor, taken.tensor), False)

    return functools.reduce(join, [rest, *reversed(passed)], literal).tensor if passed else None


def _is_larger(literal: Tensor, x: Tensor) -> bool:
    if literal.size is not None and x.size is not None and literal.size > x.size:
        return True
    pairs = zip(literal.shape or (), x.shape or (), strict=False)
    return any(dim is not None and other is not None and dim > other for dim, other in pairs)


def _logarithm(g: Draft, x: Tensor) -> Tensor | None:
    if logits := _sole_use_of(x, "Softmax"):
        return _apply(g, "LogSoftmax", *logits)
    if origin_of(x).op_type in ("Add", "AddV2") and x.rank is not None:
        rest, term = _literal_last(*origin_of(x).inputs)
        return _apply(g, "Log1p", rest) if _is_number(term, 1, rest) else None
    return None


def _power(g: Draft, x: Tensor, y: Tensor) -> Tensor | None:
    if x.is_float and _is_number(y, 3, x):
        return _apply(g, "Mul", _apply(g, "Square", x), x)
    for exponent, op_type in _ROOTS_AND_INVERSES.items():
        if x.is_float and _is_number(y, exponent, x):
            return _apply(g, op_type, x)
    return None


def _negate(g: Draft, x: Tensor) -> Tensor | None:
    """The opposite comparison, which is false for a NaN too."""
    operands = _sole_use_of(x, "Less", "LessEqual", "Greater", "GreaterEqual")
    return _apply(g, _OPPOSITES[origin_of(x).op_type], *operands) if operands else None


def _extreme(op_type: str, g: Draft, y: Tensor, axis: Tensor, **attrs: Any) -> Tensor | None:
    """That of a monotonic function is sought among its arguments, which have fewer ties."""
    function, arguments = origin_of(y).op_type, _sole_use_of(y, *_RISING, *_FALLING)
    if not arguments or (function == "Relu" and origin_of(arguments[0]).op_type == "BiasAdd"):
        return None
    op_type = _OPPOSITES[op_type] if function in _FALLING else op_type
    extreme = _apply(g, op_type, *arguments, axis, **attrs)
    return extreme if op_type.startswith("Arg") else _apply(g, function, extreme)


_REWRITES: dict[str, Callable[..., Tensor | None]] = {
    "Div": _divide,
    "RealDiv": _divide,
    "Xdivy": functools.partial(_divide, product="MulNoNan"),
    "Mul": functools.partial(_regroup, "Mul"),
    "Log": _logarithm,
    "LogicalNot": _negate,
    "Pow": _power,
    **{op: functools.partial(_add, op) for op in _SUMS},
    **{op: functools.partial(_extreme, op) for op in ("Max", "Min", "ArgMax", "ArgMin")},
}
