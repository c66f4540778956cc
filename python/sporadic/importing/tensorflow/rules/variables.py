"""Variables. TensorFlow reads them now, and they become the graph's weights."""

from typing import Any

import tensorflow as tf

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import frozen
from sporadic.importing.nodes import Shape, Tensor, Unsupported

from ..values import state_of
from ..weights import array_of, weight_of
from .moves import gather_nd
from .table import formulas, rule

rule("ReadVariableOp")(weight_of)


@rule("AssignVariableOp", ignores="validate_shape")
def _advance_seed(g: Draft, variable: Tensor, value: Tensor) -> None:
    """Keras 3's recurrent layers draw dropout masks even to serve, and then do not use them."""
    if not variable.node.name.endswith("seed_generator_state"):
        raise Unsupported("it writes a variable")


@rule("VariableV2")
def _read_by_name(
    g: Draft, *, shape: Shape, dtype: str, container: str, shared_name: str, node: Any
) -> Tensor:
    """TensorFlow 1's default kind of variable has no handle, and only a graph can read it."""
    name = shared_name or g.name

    def contents() -> Any:
        return tf.identity(
            tf.raw_ops.VariableV2(shape=shape, dtype=dtype, container=container, shared_name=name)
        )

    weight = g.weight(array_of(tf.compat.v1.wrap_function(contents, [])()), dtype, g.name)
    trained = node.graph.get_collection(tf.compat.v1.GraphKeys.TRAINABLE_VARIABLES)
    return weight if any(v.op.name == node.name for v in trained) else frozen(g, weight)


@rule("ResourceGather", ignores="validate_indices")
def _gather(g: Draft, variable: Tensor, indices: Tensor, *, dtype: str, batch_dims: int) -> Tensor:
    batch_dims += indices.known_rank() if batch_dims < 0 else 0
    return g.Gather(
        weight_of(g, variable, dtype=dtype), indices, axis=batch_dims, batch_dims=batch_dims
    )


@rule("ReadVariableXlaSplitND")
def _read_shards(
    g: Draft, variable: Tensor, *, T: str, num_splits: list[int], paddings: list[int]
) -> list[Tensor]:
    whole = weight_of(g, variable, dtype=T)
    return g.apply("XlaSplitND", whole, num_splits=num_splits, paddings=paddings)


formulas(
    ResourceGatherNd=lambda g, variable, indices, *, dtype: gather_nd(
        g, weight_of(g, variable, dtype=dtype), indices
    ),
    VariableShape=lambda g, variable, *, out_type: g.constant(
        tf.raw_ops.VariableShape(input=state_of(variable)["handle"], out_type=out_type), out_type
    ),
)
