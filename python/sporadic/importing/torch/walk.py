"""Walks a program's graph, and hands each node to its rule."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import sporadic
from sporadic.importing.draft import Draft
from sporadic.importing.nodes import DTYPES, Array, Kind, Step, Tensor, Unsupported
from sporadic.importing.refusals import no_dtype, reason_of, refusal

from .rules import COMPLEX_RULES, RULES, SPARSE_RULES, Rule, find_rule
from .values import Opaque, array_of, dtype_of, missing, noted, shape_of, tensor_of

# They say where and how a result is stored, or repeat its dtype.
_HARMLESS = {"device", "dtype", "implicit", "memory_format", "non_blocking", "pin_memory"}
# PyTorch does not say in which order these give the positions of equal elements.
_UNSTABLE = {"aten.kthvalue.default", "aten.median.dim", "aten.sort.default", "aten.topk.default"}


@dataclass
class _Function:
    """The body of a branch or a loop."""

    g: Draft
    module: Any

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        return inline(self.g, self.module, arguments)


def inline(g: Draft, module: Any, arguments: Sequence[Any]) -> list[Any]:
    """Adds the nodes of a graph module, and returns its results."""
    parameters = module.graph.find_nodes(op="placeholder")
    values = {
        node: noted(x, node.meta["val"]) if isinstance(x, Tensor) and "val" in node.meta else x
        for node, x in zip(parameters, arguments, strict=True)
    }
    caller = g.name
    for node in module.graph.nodes:
        args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
        if node.op == "get_attr":
            values[node] = _Function(g, operator.attrgetter(node.target)(module))
        elif node.target is operator.getitem:
            values[node] = args[0][args[1]]
        elif node.op == "call_function":
            g.name = _name_of(node)
            values[node] = _lower(g, node, args, kwargs)
    g.name = caller
    return list(args[0]) if isinstance(args[0], list | tuple) else [args[0]]


def _name_of(node: Any) -> str:
    """After the path of its module, as in `encoder.0/linear`."""
    modules = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
    return "/".join(filter(None, [*modules[-1:], node.name]))


def _lower(g: Draft, node: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """A node that is refused still has results, so that the walk goes on and finds the others."""
    is_aten = isinstance(node.target, torch._ops.OpOverload)
    op_type = str(node.target) if is_aten else node.target.__name__
    if op_type == "with_effects":
        op_type = str(args[1])
    inputs = [x for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
    stand_in = node.meta.get("val")
    stand_ins = list(stand_in) if isinstance(stand_in, list | tuple) else [stand_in]
    results: list[Tensor] = []
    reason: str | None = ""
    if rule := find_rule(node.target, _table_for(inputs, stand_ins)):
        try:
            results = _follow(rule, g, node, args, kwargs, stand_ins)
            reason = "only its main results are supported"
        except (Unsupported, sporadic.Error, OverflowError) as error:
            reason = reason_of(error)
            if any(x.node.op is Kind.REFUSED and x.dtype not in DTYPES for x in inputs):
                reason = None
            elif stand_in is None:
                g.effects.append(refusal(op_type, g.name, reason, inputs))
    elif stand_in is None:
        g.effects.append(refusal(op_type, g.name, reason, inputs))
    if isinstance(node.target, torch._ops.OperatorBase):
        replay = functools.partial(_replay, node.target, args, kwargs)
        g.record(Step(op_type, g.name, inputs, tuple(results), replay))
    refused = refusal(op_type, g.name, reason, inputs)
    results += [missing(g, refused, stand_ins[i], i) for i in range(len(results), len(stand_ins))]
    results = [noted(*pair) for pair in zip(results, stand_ins, strict=True)]
    return results if isinstance(stand_in, list | tuple) else results[0]


def _table_for(inputs: Sequence[Tensor], stand_ins: Sequence[Any]) -> dict[str, Rule]:
    if any(x.node.op is Opaque.SPARSE for x in inputs):
        return SPARSE_RULES
    dtypes = [*(x.dtype for x in inputs), *map(dtype_of, stand_ins)]
    return COMPLEX_RULES if any("complex" in dtype for dtype in dtypes) else RULES


def _follow(
    rule: Rule, g: Draft, node: Any, args: Sequence[Any], kwargs: dict[str, Any], like: list[Any]
) -> list[Tensor]:
    if isinstance(node.target, torch._ops.OpOverload):
        args, kwargs = _bind(rule, node.target._schema, args, kwargs)
    if like and like[0] is not None:
        if (dtype := dtype_of(like[0])) not in DTYPES:
            raise Unsupported(no_dtype(dtype))
        facts = {"dtype": dtype, "shape": shape_of(like[0])}
        kwargs = {**kwargs, **{name: facts[name] for name in facts if name in rule.takes}}
    result = rule.lower(g, *args, **kwargs)
    results = [result] if isinstance(result, Tensor) else list(result or [])
    for ours, theirs in zip(results, like, strict=False):
        if ours.dtype != dtype_of(theirs):
            raise Unsupported(f"a result of {dtype_of(theirs)} is not supported")
    return results


def _bind(
    rule: Rule, schema: Any, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """With the defaults. A keyword that the rule does not take must be harmless, or a default."""
    by_position, by_name = [], {}
    for i, declared in enumerate(schema.arguments):
        given = args[i] if i < len(args) else kwargs.get(declared.name, declared.default_value)
        if not declared.kwarg_only:
            by_position.append(given)
        elif declared.name in rule.takes:
            by_name[declared.name] = given
        elif declared.name not in _HARMLESS and given not in (
            declared.default_value,
            torch.strided,
        ):
            raise Unsupported(f"{declared.name}={given} is not supported")
    return by_position, by_name


def _replay(
    op: Any, args: Sequence[Any], kwargs: dict[str, Any], value_of: Callable[[Tensor], Array]
) -> list[Array]:
    def argument(x: Tensor) -> Any:
        return tensor_of(value_of(x)) if isinstance(x.origin, torch.Tensor) else value_of(x).item()

    args, kwargs = tree_map_only(Tensor, argument, (args, kwargs))
    args = tree_map_only(_Function, lambda function: function.module, args)
    if op is torch.ops.aten.topk.default:
        args, kwargs = args[:4], {key: kwargs[key] for key in kwargs.keys() - {"sorted"}}
    try:
        results = tree_leaves(op(*args, **kwargs))
    except (RuntimeError, IndexError, ValueError) as error:
        raise Unsupported(str(error)) from error
    if "empty" in str(op):  # Its elements are whatever the memory held.
        return []
    return list(map(array_of, results[:1] if str(op) in _UNSTABLE else results))
