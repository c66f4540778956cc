"""Optimisers. They add nodes that update variables, so each run of the graph is one step."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, TypeAlias

from sporadic import _core
from sporadic._error import ArgumentError, public
from sporadic._gradients import RowSparse, address_of, addresses_of, graph_of
from sporadic._graph import Graph
from sporadic._value import Value

if TYPE_CHECKING:
    from sporadic._core import _Optimizer


@dataclass(frozen=True)
class Sgd:
    """Gradient descent. With momentum, it keeps `w_sgd_momentum` for the variable `w`.

    Any optimiser's learning rate may be a scalar of the graph. `weight_decay` times a variable
    joins its gradient; a row-sparse step decays only its rows.
    """

    learning_rate: float | Value = 0.01
    momentum: float = 0
    weight_decay: float = 0
    nesterov: bool = False


@dataclass(frozen=True)
class Adagrad:
    """For the variable `w`, it keeps `w_adagrad_accum`."""

    learning_rate: float | Value = 0.01
    initial_accumulator: float = 0
    epsilon: float = 1e-10
    weight_decay: float = 0


@dataclass(frozen=True)
class Adam:
    """For the variable `w`, it keeps `w_adam_m`, `w_adam_v` and `w_adam_step`.

    A row-sparse step is lazy: the other rows and their moments stay as they are. If `decoupled`,
    the decay shrinks the variable itself, as in AdamW.
    """

    learning_rate: float | Value = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0
    decoupled: bool = False


Optimizer: TypeAlias = Sgd | Adagrad | Adam


@public
def apply_gradient(variable: Value, gradient: Value | RowSparse, optimizer: Optimizer) -> None:
    """Adds a step of `variable` against `gradient`. Nodes added later see the new value."""
    graph = graph_of(variable, "variable")
    parts = gradient if isinstance(gradient, RowSparse) else [gradient]
    _core.apply_gradient(
        graph._core,
        address_of(graph, variable, "variable"),
        [graph._address(part, "gradient") for part in parts],
        _settings(graph, optimizer),
    )


@public
def minimize(loss: Value, variables: Iterable[Value], optimizer: Optimizer) -> None:
    """Adds the `row_sparse_gradients` of the sum of `loss`, and then a step of each variable."""
    graph = graph_of(loss, "loss")
    _core.minimize(
        graph._core,
        address_of(graph, loss, "loss"),
        addresses_of(graph, variables, "variables"),
        _settings(graph, optimizer),
    )


def _settings(graph: Graph, optimizer: Optimizer) -> "_Optimizer":
    kinds = [kind for kind in (Sgd, Adagrad, Adam) if isinstance(optimizer, kind)]
    if not kinds:
        raise ArgumentError(f"expected an Sgd, Adagrad or Adam, not {optimizer!r}")
    rate, *others = (getattr(optimizer, field.name) for field in fields(kinds[0]))
    given = graph._address(rate, "learning_rate") if isinstance(rate, Value) else float(rate)
    return kinds[0].__name__.lower(), given, [float(setting) for setting in others]
