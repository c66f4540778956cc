"""A program's parameters, buffers and constants, as tensors of a draft."""

from collections.abc import Hashable
from typing import Any

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import frozen
from sporadic.importing.nodes import Tensor

from .values import array_of, complex_of, coo_parts, dtype_of, is_sparse, sparse


class Weights:
    def __init__(self, g: Draft, program: Any) -> None:
        self._draft, self._program = g, program
        self._by_memory: dict[Hashable, Tensor] = {}

    def named(self, name: str) -> Tensor:
        """What is not in the state dict was never learnt, and stays constant."""
        g, is_learnt = self._draft, name in self._program.state_dict
        tensor = (self._program.state_dict if is_learnt else self._program.constants)[name]
        add, dtype = g.weight if is_learnt else g.constant, dtype_of(tensor)

        def read(weight: Tensor) -> Tensor:
            return frozen(g, weight) if is_learnt and not tensor.requires_grad else weight

        if is_sparse(tensor):
            indices, values, shape = coo_parts(tensor)
            parts = [g.constant(indices, name=f"{name}/indices"), read(add(values, dtype, name))]
            return sparse(g, [*parts, g.constant(shape)])
        if tensor.is_complex():
            halves = {f"{name}/real": tensor.real, f"{name}/imag": tensor.imag}
            parts = [read(add(array_of(x), dtype_of(x), key)) for key, x in halves.items()]
            return complex_of(g, parts)
        # A weight that is tied to another has a name of its own, but the same memory.
        memory = (tensor.data_ptr() or name, tensor.shape, tensor.stride(), dtype, is_learnt)
        if memory not in self._by_memory:
            self._by_memory[memory] = add(array_of(tensor), dtype, name)
        return read(self._by_memory[memory])
