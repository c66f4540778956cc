"""Inputs and bodies of the loop and the branch."""

from typing import Any

from ..cases import Value
from ..tensor import Tensor
from .draw import Draw, generates

_DTYPES = ("float32", "float64", "int32", "int64")


def _input(name: str, dtype: str, rank: int) -> dict[str, Any]:
    return {"name": name, "dtype": dtype, "shape": [-1] * rank}


def _node(name: str, op: str, x: str, y: str) -> dict[str, Any]:
    return {"name": name, "op": op, "inputs": {"x": x, "y": y}}


def _mix(draw: Draw, name: str, x: str, y: str) -> dict[str, Any]:
    return _node(name, draw.pick(["Add", "Sub", "Mul"]), x, y)


@generates("Loop", _DTYPES)
def loop(draw: Draw) -> list[Value | None]:
    shape = draw.shape(0, 2)
    has_count, has_condition = draw.pick([(True, False), (False, True), (True, True)])
    draw.attrs["body"] = {
        "inputs": [_input("i", "int64", 0), *(_input(x, draw.dtype, len(shape)) for x in "xy")],
        "constants": {"last": {"dtype": "int64", "shape": [], "data": [draw.between(0, 3)]}},
        "nodes": [_node("more", "Less", "i", "last"), _mix(draw, "next", "x", "y")],
        "outputs": ["more"] * has_condition + ["next", *draw.pick([[], ["x"], ["i", "next"]])],
    }
    return [
        draw.index(draw.size()) if has_count else None,
        Tensor.of("bool", draw.chance(0.8)) if has_condition else None,
        [draw.values(*shape)],
        [draw.values(*shape)],
    ]


@generates("If", _DTYPES)
def branch(draw: Draw) -> list[Value]:
    lists: list[Value] = []
    for name in ("then_body", "else_body"):
        shape = draw.shape(0, 2)
        draw.attrs[name] = {
            "inputs": [_input(x, draw.dtype, len(shape)) for x in "xy"],
            "nodes": [_mix(draw, "z", "x", "y")],
            "outputs": ["z", draw.pick("xy")],
        }
        lists.append([draw.values(*shape), draw.values(*shape)])
    return [Tensor.of("bool", draw.chance()), *lists]
