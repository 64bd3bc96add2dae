"""Reductions and scans."""

import math
from collections.abc import Sequence
from functools import partial

import torch

from .._builder import Builder, Value, require, widened
from .registry import translates

Axes = Sequence[int] | int | None


def _axes(x: Value, given: Axes) -> list[int]:
    listed = [given] if isinstance(given, int) else given
    return [axis % x.rank for axis in listed] if listed and x.rank else list(range(x.rank))


def _reduce(operator: str, g: Builder, x: Value, axes: Axes = None, *_: object) -> Value:
    x = g.cast(x, g.result.dtype)
    numbers = g.cast(x, torch.uint8) if x.dtype == torch.bool else x
    require(x.dtype != torch.bool or operator != "ReduceSum", "it sums into bool")
    return g.reshape(g.reduce(operator, numbers, _axes(x, axes)), g.result.shape)


def _reduce_all(operator: str, g: Builder, x: Value, *_: object) -> Value:
    return _reduce(operator, g, x)


translates("sum.dim_IntList prims::sum")(partial(_reduce, "ReduceSum"))
translates("mean.dim")(partial(_reduce, "ReduceMean"))
translates("prod.dim_int")(partial(_reduce, "ReduceProd"))
translates("amax max")(partial(_reduce, "ReduceMax"))
translates("amin min")(partial(_reduce, "ReduceMin"))
translates("sum")(partial(_reduce_all, "ReduceSum"))
translates("mean")(partial(_reduce_all, "ReduceMean"))
translates("prod")(partial(_reduce_all, "ReduceProd"))


@translates("any any.dim any.dims")
def _any(g: Builder, x: Value, axes: Axes = None, *_: object) -> Value:
    require(axes not in ([], ()), "it has an empty list of axes")
    return _reduce("ReduceMax", g, g.cast(x, torch.bool), axes)


@translates("var_mean.correction")
def _moments(
    g: Builder, x: Value, given: Axes, correction: float | None, *_: object
) -> list[Value]:
    axes, count = _axes(x, given), math.prod(x.shape[axis] for axis in _axes(x, given))
    x = g.cast(x, widened(x.dtype))
    mean = g.reduce("ReduceMean", x, axes)
    centred = g.op("Sub", x, mean)
    variance = g.reduce("ReduceMean", g.op("Mul", centred, centred), axes)
    if correction != 0:
        total = g.cast(count, x.dtype)
        freedom = g.op("Relu", g.apply("Sub", total, 1 if correction is None else correction))
        variance = g.op("Mul", variance, g.op("Div", total, freedom))
    return [g.reshape(moment, g.result.shape) for moment in (variance, mean)]


@translates("var.correction prims::var")
def _variance(g: Builder, x: Value, axes: Axes, correction: float | None, *_: object) -> Value:
    return _moments(g, x, axes, correction)[0]


def _position(kind: str, g: Builder, x: Value, axis: int | None, *_: object) -> Value:
    if axis is None or not x.rank:
        x, axis = g.reshape(x, [math.prod(x.shape)]), 0
    return g.reshape(g.ops([torch.int64], f"Arg{kind}", x, axis=axis)[0], g.result.shape)


def _extreme(kind: str, g: Builder, x: Value, axis: int, *_: object) -> list[Value]:
    return [_reduce(f"Reduce{kind}", g, x, axis), _position(kind, g, x, axis)]


for kind in "Max", "Min":
    translates(f"arg{kind.lower()}")(partial(_position, kind))
    translates(f"{kind.lower()}.dim")(partial(_extreme, kind))


@translates("cumsum")
def _cumulative_sum(g: Builder, x: Value, axis: int, *_: object) -> Value:
    x = g.cast(g.cast(x, g.result.dtype), widened(g.result.dtype))
    return g.op("CumSum", x, g.cast(axis, torch.int64)) if x.rank else x
