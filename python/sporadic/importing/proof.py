"""Compares a draft's graph with the framework, and finds the first node that differs."""

import contextlib
import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import sporadic

from .draft import Draft
from .emit import emit, is_pure
from .nodes import DTYPES, Array, Kind, Node, Tensor, Unsupported, ancestors
from .refusals import expect_supported, no_dtype, refusal

_TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2}
_TOLERANCE = 1e-4
# Rounding before one of these may decide its result, and all that follows.
_JUMPS = {"Argmax", "Argmin", "AsString", "Bucketize", "Ceil", "Floor", "Round", "SearchSorted"}
_COMPARISONS = {"Equal", "Greater", "GreaterEqual", "Less", "LessEqual", "NotEqual"}
_EXACT = {"Cast", "Concat", "ExpandDims", "Gather", "Reshape", "Slice", "Squeeze", "StridedSlice"}


class Proof:
    """Makes the graph of a draft, unless something is unsupported, and then puts it to the test."""

    def __init__(
        self, framework: str, g: Draft, inputs: Sequence[Node], outputs: Mapping[str, list[Tensor]]
    ) -> None:
        if not outputs:
            raise sporadic.Error("the model returns no tensor")
        for name, parts in outputs.items():
            for part in parts:
                if part.dtype not in DTYPES and part.node.op is not Kind.REFUSED:
                    g.effects.append(refusal("Output", name, no_dtype(part.dtype), [part]))
        self._outputs = {name: list(parts) for name, parts in outputs.items()}
        carrier = min(outputs.values(), key=lambda parts: parts[0].dtype == "string")
        carrier[0] = g.checked(carrier[0]) if carrier[0].dtype in DTYPES else carrier[0]
        self._needed = ancestors(part.node for parts in outputs.values() for part in parts)
        expect_supported([*g.effects, *self._needed])
        g.progress.say("making the graph")
        self.graph = emit(inputs, outputs)
        self._framework, self._draft, self._inputs = framework, g, inputs

    def check(
        self, sample: str, batches: Sequence[Sequence[Any]], run: Callable[..., Sequence[Array]]
    ) -> None:
        """A batch has the inputs in order. From those, `run` gives the framework's outputs."""
        if not self.is_repeatable():
            return self.waive("it draws random numbers")
        if any(node.op == "SparseMatrixOrderingAMD" for node in self._needed):
            return self.waive("its ordering of a matrix is one of many that are as good")
        self._draft.progress.say(f"comparing the graph with {self._framework}")
        session = sporadic.Session(self.graph)
        verdict = "agrees"
        for batch in batches:
            try:
                expected = run(*batch)
            except Unsupported as error:
                raise sporadic.Error(f"{self._framework} refuses {sample}: {error}") from error
            try:
                results = session.run(dict(zip(self.graph.inputs, batch, strict=True)))
            except sporadic.Error as error:
                raise sporadic.Error(f"the graph fails on {sample}: {error}") from error
            outputs = list(zip(_parts(results), expected, strict=True))
            if any(_difference(ours, theirs) for (_, ours), theirs in outputs):
                heading = f"the graph differs from {self._framework} on {sample}"
                self._blame_node(heading, batch)
                self._blame_output(heading, outputs, self._jumps(batch))
                verdict = "agrees, but for rounding that adds up,"
        logging.getLogger("sporadic").info(
            f"the graph {verdict} with {self._framework} on {sample}"
        )

    def is_repeatable(self) -> bool:
        return all(is_pure(node) for node in self._needed if isinstance(node.op, str))

    def has_empty(self, ops: Collection[str], batch: Sequence[Any]) -> bool:
        """Whether a node of one of these operators gives no elements."""
        results = {Tensor(node, 0, "", None) for node in self._needed if node.op in ops}
        return not all(x.size for x in map(self._values(results, batch), results))

    def waive(self, reason: str) -> None:
        message = f"the graph was not compared with {self._framework}, as {reason}"
        logging.getLogger("sporadic").warning(message)

    def _blame_node(self, heading: str, batch: Sequence[Any]) -> None:
        """The framework runs each node on what the graph gave it, so no rounding adds up."""
        needed = set(self._needed)
        steps = [s for s in self._draft.steps if any(x.node in needed for x in s.outputs)]
        steps = [s for s in steps if not any(_is_16_bit_sum(x.node) for x in s.outputs)]
        value_of = self._values({x for s in steps for x in (*s.inputs, *s.outputs)}, batch)
        for step in steps:
            with contextlib.suppress(Unsupported):
                for x, theirs in zip(step.outputs, step.replay(value_of), strict=False):
                    if theirs is not None and (difference := _difference(value_of(x), theirs, 10)):
                        place = f'node "{step.name}" ({step.op_type})'
                        raise sporadic.Error(f"{heading}, first at {place}: {difference}")

    def _blame_output(
        self, heading: str, outputs: Sequence[tuple[tuple[str, Array], Array]], jumps: set[Node]
    ) -> None:
        """No node is wrong on its own, so what rounding may have grown to is let pass."""
        parts = [part for parts in self._outputs.values() for part in parts]
        for part, ((name, ours), theirs) in zip(parts, outputs, strict=True):
            is_chosen = not jumps.isdisjoint(ancestors([part.node]))
            if not is_chosen and (difference := _difference(ours, theirs, 100)):
                raise sporadic.Error(f'{heading}, in the output "{name}": {difference}')

    def _jumps(self, batch: Sequence[Any]) -> set[Node]:
        """Comparisons are everywhere, so one counts only if it has a near tie."""
        nodes = set(filter(_may_jump, self._needed))
        tests = {node for node in nodes if node.op in _COMPARISONS}
        value_of = self._values({x for node in tests for x in node.operands()}, batch)

        def has_tie(test: Node) -> bool:
            x, y = (value_of(operand).astype(float) for operand in test.operands())
            return bool(np.isclose(x, y, _TOLERANCE, _TOLERANCE).any())

        return nodes - tests | set(filter(has_tie, tests))

    def _values(self, tensors: set[Tensor], batch: Sequence[Any]) -> Callable[[Tensor], Array]:
        real: set[Node] = set()
        for node in ancestors(x.node for x in tensors):
            is_plain = isinstance(node.op, str | Kind) and node.op is not Kind.REFUSED
            if is_plain and all(x.node in real for x in node.operands()):
                real.add(node)
        shown = [x for x in tensors if x.node in real and x.value is None]
        values = {}
        if shown:
            graph = emit(self._inputs, {f"value_{i}": [x] for i, x in enumerate(shown)})
            results = sporadic.Session(graph).run(dict(zip(graph.inputs, batch, strict=True)))
            values = dict(zip(shown, results.values(), strict=True))

        def value_of(x: Tensor) -> Array:
            if (value := values.get(x, x.value)) is None:
                raise Unsupported("no tensor of the graph holds it")
            return np.asarray(value)

        return value_of


def _may_jump(node: Node) -> bool:
    if node.op == "TopK" or _is_16_bit_sum(node):  # A framework may give ties in any order.
        return True
    is_coarse = node.op == "Cast" and node.attrs["dtype"] not in ("float32", "float64")
    if node.op not in _JUMPS | _COMPARISONS and not is_coarse:
        return False
    sources = ancestors(x.node for x in node.operands() if x.is_float)
    return any(isinstance(source.op, str) and source.op not in _EXACT for source in sources)


def _is_16_bit_sum(node: Node) -> bool:
    """We add numbers of 16 bits in float32, where a framework may round each partial sum."""
    is_sum = isinstance(node.op, str) and ("Sum" in node.op or "Mean" in node.op)
    return is_sum and any(x.dtype in _TOLERANCES for x in node.operands())


def _parts(results: dict[str, Any]) -> Iterator[tuple[str, Array]]:
    for name, result in results.items():
        for part in result if isinstance(result, sporadic.Coo) else [result]:
            yield name, np.asarray(part)


def _difference(ours: Array, theirs: Array, slack: float = 1) -> str | None:
    if ours.shape != theirs.shape:
        return f"its shape is {list(ours.shape)}, and should be {list(theirs.shape)}"
    is_same = np.asarray(ours == theirs)
    if "float" in ours.dtype.name or "complex" in ours.dtype.name:
        x, y = (array.astype(np.result_type(array, np.float32)) for array in (ours, theirs))
        sizes = np.abs(y[np.isfinite(y)])
        typical = max(1, np.median(sizes) if sizes.size else 0)  # A sum may cancel to near 0.
        tolerance = max(_TOLERANCES.get(ours.dtype.name, 0), _TOLERANCE * slack)
        is_same = np.isclose(x, y, tolerance, tolerance * typical, equal_nan=True)
    if is_same.all():
        return None
    place = tuple(np.argwhere(~is_same)[0].tolist())
    return f"element {list(place)} is {ours[place]}, and should be {theirs[place]}"
