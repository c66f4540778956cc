"""Brings an exported program down to core ATen, and leaves the user's own as it is."""

import copy
import re
import warnings
from contextlib import ExitStack
from typing import Any

import torch
from torch.export import _patches
from torch.utils._pytree import tree_leaves

import sporadic

from .rules import decompositions
from .values import shape_of

_aten = torch.ops.aten
_LOOKUPS = (_aten.embedding, _aten.embedding_bag)


def own_copy(program: Any) -> Any:
    """It shares the weights, but for those that a run shrinks in place."""
    tensors = [*program.state_dict.values(), *tree_leaves(program.example_inputs)]
    if any(isinstance(x, torch.Tensor) and x.is_meta for x in tensors):
        raise sporadic.Error("the program has tensors on the device meta, which hold no data")
    _expect_distinct_inputs(program)
    own = copy.copy(program)
    # These guards are on how the example lay in memory.
    on_layout = re.compile(r"\.(stride\(|storage_offset\(|_base\b)")
    own._guards_code = [guard for guard in program._guards_code if not on_layout.search(guard)]
    own._state_dict = dict(program.state_dict)
    for name in renormed_tables(program):
        own.state_dict[name] = copy.deepcopy(own.state_dict[name])
    return own


def decomposed(program: Any) -> Any:
    shapes = _input_shapes(program)
    program = copy.copy(program)
    program._graph_module = _with_plain_detaches(program.graph_module)
    try:
        with warnings.catch_warnings(action="ignore"), _keeping_lengths_open(program):
            core = program.run_decompositions(decompositions())
    except Exception as error:  # Tracing raises errors of many types.
        raise sporadic.Error(f"PyTorch cannot decompose the program: {error}") from error
    for name, shape in _input_shapes(core).items():
        if shape != shapes[name]:
            raise sporadic.Error(f"PyTorch's decompositions fix a dim of {name}, as {shape}")
    return core


def renormed_tables(program: Any) -> list[str]:
    """Those with `max_norm`. A lookup shrinks the rows that it reads, and so does no harm."""
    names = program.graph_signature.inputs_to_parameters | program.graph_signature.inputs_to_buffers
    tables = []
    for table in program.graph.find_nodes(op="placeholder"):
        readers = {getattr(node.target, "overloadpacket", None) for node in _readers(table)}
        if readers & {_aten.embedding_renorm, _aten.embedding_renorm_} and table.name in names:
            if not readers <= {_aten.embedding_renorm, _aten.embedding_renorm_, *_LOOKUPS}:
                cause = "so what else reads it depends on earlier runs"
                raise sporadic.Error(f"the table {names[table.name]} has a max_norm, {cause}")
            tables.append(names[table.name])
    return tables


def _keeping_lengths_open(program: Any) -> ExitStack:
    """Tracing a recurrent layer fixes its length, unless it is traced as a loop, which is slow."""
    stack = ExitStack()
    for op, as_loop in (
        (_aten.gru.input, _patches.register_gru_while_loop_decomposition),
        (_aten.lstm.input, _patches.register_lstm_while_loop_decomposition),
    ):
        nodes = program.graph.find_nodes(op="call_function", target=op)
        # The last argument says whether the batch comes first.
        if any(shape_of(node.args[0].meta["val"])[node.args[-1]] is None for node in nodes):
            stack.enter_context(as_loop())
    return stack


def _readers(table: Any) -> list[Any]:
    found = []
    for node in table.users:
        if node.target in (_aten.detach.default, _aten.alias.default):
            found += _readers(node)
        elif node.op != "output":
            found += [node, *(_readers(node) if "renorm" in str(node.target) else ())]
    return found


def _input_shapes(program: Any) -> dict[str, Any]:
    placeholders = program.graph.find_nodes(op="placeholder")
    names = program.graph_signature.user_inputs
    return {
        node.name: shape_of(node.meta.get("val")) for node in placeholders if node.name in names
    }


def _expect_distinct_inputs(program: Any) -> None:
    """If one tensor was the example of two inputs, the export reads only one of them."""
    if program.example_inputs is None:
        return
    examples = program.call_spec.in_spec.flatten_up_to(program.example_inputs)
    placeholders = program.graph.find_nodes(op="placeholder")
    given = placeholders[len(placeholders) - len(examples) :]
    for node, x in zip(given, examples, strict=True):
        twins = [other for other, y in zip(given, examples, strict=True) if y is x and other.users]
        if isinstance(x, torch.Tensor) and twins and not node.users:
            names = f"{node.name} and {twins[0].name}"
            raise sporadic.Error(f"{names} had the same tensor as their example; clone one")


def _with_plain_detaches(module: Any) -> Any:
    """Decomposing forgets `detach_` and which blocks ran under `no_grad`, but keeps `detach`."""
    module = copy.deepcopy(module)
    for part in module.modules():
        if isinstance(part, torch.fx.GraphModule):
            for node in part.graph.find_nodes(op="call_function", target=_aten.detach_.default):
                node.replace_all_uses_with(_detach_before(node, node.args[0]))
                part.graph.erase_node(node)
                part.recompile()
    switch = torch.ops.higher_order.wrap_with_set_grad_enabled
    for call in module.graph.find_nodes(op="call_function", target=switch):
        if not call.args[0]:
            block = module.get_submodule(call.args[1].target)
            output = block.graph.output_node()
            for result in output.all_input_nodes:
                if isinstance(result.meta.get("val"), torch.Tensor):
                    output.replace_input_with(result, _detach_before(output, result))
            block.recompile()
    return module


def _detach_before(reader: Any, x: Any) -> Any:
    with reader.graph.inserting_before(reader):
        detached = reader.graph.call_function(_aten.detach.default, (x,))
    detached.meta = dict(x.meta)
    return detached
