"""Loops. TensorFlow carries every value through one, and most of those need not be."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf

from sporadic.importing.bodies import loop
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import tail
from sporadic.importing.nodes import DTYPES, INDEX_DTYPES, Shape, Tensor, Unsupported

from ..tensor_list import Pile, TensorList
from ..values import Opaque, parts_of, rebuilt, shape_of
from .branches import truth
from .control import Function
from .table import rule


def _source(x: Any) -> Any:
    while x.op.type == "Identity":
        x = x.op.inputs[0]
    return x


def _position(graph: Any, x: Any) -> int | None:
    """Among the parameters, if it is one."""
    return next((i for i, given in enumerate(graph.inputs) if given is _source(x)), None)


def _uses(x: Any) -> int:
    ops = sum(_uses(op.outputs[0]) if op.type == "Identity" else 1 for op in x.consumers())
    return ops + sum(x is output for output in x.graph.outputs)


def _terms(condition: Any) -> Iterator[Any]:
    """The ops whose results must all be true."""
    op = _source(condition).op
    if op.type == "LogicalAnd":
        for operand in op.inputs:
            yield from _terms(operand)
    else:
        yield op


class _Loop:
    """Sorts the variables of a While, by their positions, into four kinds.

    A steady one never changes. A counter rises by 1, so it follows from the iteration. A list that
    gets one element in each iteration, and is not read, is stacked. All others are carried.
    """

    def __init__(
        self, g: Draft, wanted: list[int], initial: Sequence[Tensor], test: Function, body: Function
    ) -> None:
        self.g, self.test, self.body = g, test, body
        # TensorFlow's graph optimiser sees no constant through a loop.
        self.initial = [replace(x, origin=None) for x in initial]
        places, outputs = range(len(initial)), body.graph.outputs
        self.steady = {i for i in places if _position(body.graph, outputs[i]) == i}
        self.counters = {i for i in places if self._is_counter(i)}
        self.count = self._count()
        writes = {i: _source(outputs[i]).op for i in places if self._is_only_written(i)}
        # A loop that was ever differentiated fills many lists that nothing reads.
        self.unread = set(writes) - set(wanted)
        self.writes = {i: op for i, op in writes.items() if self._is_stackable(i, op)}
        derived = {*self.steady, *self.writes, *self.unread, *(self.counters if self.count else ())}
        self.carried = [i for i in places if i not in derived]

    def _steady_value(self, graph: Any, x: Any) -> Tensor | None:
        if (position := _position(graph, x)) in self.steady:
            return self.initial[position]
        if (x := _source(x)).op.type == "Const" and x.dtype.name in INDEX_DTYPES:
            return self.g.constant(tf.get_static_value(x), x.dtype.name)
        return None

    def _is_counter(self, i: int) -> bool:
        graph, start = self.body.graph, self.initial[i]
        op = _source(graph.outputs[i]).op
        if op.type not in ("Add", "AddV2") or start.dtype not in INDEX_DTYPES or start.rank != 0:
            return False
        one = self.g.constant(1, start.dtype)
        return (
            _position(graph, op.inputs[0]) == i and self._steady_value(graph, op.inputs[1]) == one
        )

    def _count(self) -> Tensor | None:
        """The number of iterations, if the condition only holds counters to steady limits."""
        g, graph, counts = self.g, self.test.graph, []
        for op in _terms(graph.outputs[0]):
            if op.type != "Less" or (i := _position(graph, op.inputs[0])) not in self.counters:
                return None
            limit = self._steady_value(graph, op.inputs[1])
            if limit is None or limit.rank != 0 or graph.control_outputs:
                return None
            start, limit = (g.Cast(x, dtype="int64") for x in (self.initial[i], limit))
            counts.append(g.Sub(g.Maximum(limit, start), start))
        return functools.reduce(g.Minimum, dict.fromkeys(counts))

    def _is_only_written(self, i: int) -> bool:
        graph = self.body.graph
        written = _source(graph.outputs[i])
        return (
            written.op.type in ("TensorListSetItem", "TensorListPushBack")
            and _position(graph, written.op.inputs[0]) == i
            and _uses(graph.inputs[i]) == _uses(written) == 1
            and not _uses(self.test.graph.inputs[i])
        )

    def _is_stackable(self, i: int, write: Any) -> bool:
        if i in self.unread or write.inputs[-1].dtype.name not in DTYPES - {"string"}:
            return False
        is_list = self.initial[i].made_by(Opaque.LIST)
        return bool(is_list and not TensorList.of(self.initial[i]).piles[0].heights)

    def run(self, shapes: Sequence[Shape]) -> list[Tensor]:
        g, outputs, carried, writes = self.g, self.body.graph.outputs, self.carried, self.writes
        stacked = [
            x for i, op in writes.items() for x in op.inputs[2 if self._is_filled(i) else 1 :]
        ]
        if any(self.initial[i].dtype == "resource" for i in carried):
            raise Unsupported("it carries a variable or table that may change")

        def values_after(count: Tensor | None, parts: Sequence[Tensor]) -> list[Tensor]:
            values, rest = list(self.initial), iter(parts)
            for i in carried:
                values[i] = rebuilt(values[i], rest)
            for i in self.counters - {*carried} if count else ():
                steps = g.Cast(count, dtype=values[i].dtype)
                values[i] = steps if values[i].value == 0 else g.Add(values[i], steps)
            return values

        def step(iteration: Tensor, parts: list[Tensor]) -> tuple[Any, Any, Tensor | None]:
            values = values_after(iteration, parts)
            results = self.body.inline(values, [*(outputs[i] for i in carried), *stacked])
            for i, result in zip(carried, results, strict=False):
                if len(parts_of(result)) != len(parts_of(values[i])):
                    raise Unsupported("it carries a variant whose kind changes")
                values[i] = result
            following = [part for i in carried for part in parts_of(values[i])]
            return following, results[len(carried) :], self._goes_on(values)

        parts = [part for i in carried for part in parts_of(self.initial[i])]
        loose = [shape for i in carried for shape in self._part_shapes(i, shapes[i])]
        last, rows = loop(g, step, parts, self.count, self._goes_on(self.initial), loose)
        results, rest = values_after(self.count, last), iter(rows)
        for i in writes:
            results[i] = self._written(i, rest).handle(g)
        return results

    def _goes_on(self, values: Sequence[Tensor]) -> Tensor | None:
        return None if self.count else truth(self.g, self.test.inline(values)[0])

    def _part_shapes(self, i: int, declared: Shape) -> list[Shape]:
        x = self.initial[i]
        if x.made_by(Opaque.LIST):
            return TensorList.of(x).part_shapes()
        if x.dtype not in DTYPES:
            return [None] * len(parts_of(x))
        return [replace(x, shape=declared).refined(shape_of(self.body.graph.inputs[i].shape)).shape]

    def _is_filled(self, i: int) -> bool:
        """Whether iteration n sets element n of a list that had none."""
        op, items = self.writes[i], TensorList.of(self.initial[i])
        if op.type == "TensorListPushBack":
            return False
        counter = _position(self.body.graph, op.inputs[1])
        starts_at_0 = counter in self.counters and self.initial[counter].value == 0
        return bool(starts_at_0 and items.piles[0].held(self.g).value == 0)

    def _written(self, i: int, stacks: Iterator[Tensor]) -> TensorList:
        g, op, items = self.g, self.writes[i], TensorList.of(self.initial[i])
        is_pushed = op.type == "TensorListPushBack"
        may_grow = is_pushed or op.get_attr("resize_if_index_out_of_bounds")
        if self._is_filled(i):
            rows = next(stacks)
            return items.reaching(g, g.count_to(g.dim(rows, 0)), may_grow)._replace(
                piles=[Pile(rows)]
            )
        if is_pushed:
            rows = next(stacks)
            indices = g.Add(g.count_to(g.dim(rows, 0)), items.length)
        else:
            indices, rows = g.Cast(g.Reshape(next(stacks), [-1]), dtype="int64"), next(stacks)
            if self._steady_value(self.body.graph, op.inputs[1]):  # Only the last write stays.
                indices, rows = tail(g, indices, -1), tail(g, rows, -1)
        pile = items.piles[0].scatter(g, indices, rows)
        return items.reaching(g, indices, may_grow)._replace(piles=[pile])


@rule("While StatelessWhile", ignores="parallel_iterations")
def _while(
    g: Draft,
    initial: list[Tensor],
    *,
    cond: Function,
    body: Function,
    output_shapes: list[Shape],
    wanted: list[int],
) -> list[Tensor]:
    results = _Loop(g, wanted, initial, cond, body).run(output_shapes or [None] * len(initial))
    return [results[i] for i in wanted]
