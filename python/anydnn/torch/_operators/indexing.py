"""Gathers and scatters. Indices are checked apart, since ONNX's checks wait for a card."""

import math
from collections.abc import Sequence

import torch

from .._builder import Builder, Operand, Value, require
from .._sizes import Size
from .registry import translates


def _checked(g: Builder, indices: Value, length: Size, may_be_negative: bool = False) -> Value:
    require(indices.dtype in (torch.int32, torch.int64), "it is indexed by a mask")
    every_axis, is_empty = range(indices.rank), 0 in indices.shape
    indices, zero = g.cast(indices, torch.int64), g.cast(0, torch.int64)
    if may_be_negative:
        indices = g.where(g.test("Less", indices, zero), g.apply("Add", indices, length), indices)
    if not is_empty:
        is_past = g.test("GreaterOrEqual", indices, g.cast(length, torch.int64))
        is_outside = g.cast(g.op("Or", g.test("Less", indices, zero), is_past), torch.float32)
        g.checks.append(g.reshape(g.reduce("ReduceMax", is_outside, every_axis), []))
    return indices


@translates("embedding")
def _embedding(g: Builder, table: Value, indices: Value, *_: object) -> Value:
    return _index_select(g, table, 0, indices)


@translates("index_select")
def _index_select(g: Builder, x: Value, axis: int, indices: Value) -> Value:
    require(x.rank, "it indexes a scalar")
    taken = g.op("anydnn.Take", x, _checked(g, indices, x.shape[axis]), axis=axis)
    return g.reshape(taken, g.result.shape)


@translates("gather")
def _gather(g: Builder, x: Value, axis: int, indices: Value, *_: object) -> Value:
    require(x.rank and x.rank == indices.rank, "it indexes a scalar")
    return g.op("anydnn.TakeAlong", x, _checked(g, indices, x.shape[axis]), axis=axis)


@translates("index.Tensor _unsafe_index.Tensor")
def _index(g: Builder, x: Value, indices: Sequence[Value | None]) -> Value:
    """Joins the indexed axes into one: in their place if they are adjacent, and else in front."""
    given = {axis: index for axis, index in enumerate(indices) if index}
    axes = list(given)
    joined, *later = (_checked(g, index, x.shape[axis], True) for axis, index in given.items())
    for axis, index in zip(axes[1:], later, strict=True):
        joined = g.op("Add", g.apply("Mul", joined, x.shape[axis]), index)
    others = [axis for axis in range(x.rank) if axis not in given]
    place = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    shape = [x.shape[axis] for axis in others]
    shape.insert(place, math.prod(x.shape[axis] for axis in axes))
    rows = g.reshape(g.transpose(x, others[:place] + axes + others[place:]), shape)
    return g.op("anydnn.Take", rows, joined, axis=place)


@translates("index_put")
def _index_put(
    g: Builder, x: Value, indices: Sequence[Value | None], updates: Value, accumulates: bool
) -> Value:
    require(not accumulates, "it accumulates")
    mask = indices[0]
    if len(indices) == 1 and mask and mask.dtype == torch.bool and updates.rank == 0:
        mask = g.reshape(mask, [*mask.shape, *[1] * (x.rank - mask.rank)])
        return g.where(mask, g.cast(updates, x.dtype), x)
    indexed = [index.rank for index in indices if index]
    rank = x.rank - len(indexed) + max(indexed)
    updates = g.reshape(updates, updates.shape[max(updates.rank - rank, 0) :])
    return g.op("anydnn.Put", x, _index(g, g.positions(x), indices), updates)


@translates("scatter.src scatter.value")
def _scatter(g: Builder, x: Value, axis: int, indices: Value, source: Operand) -> Value:
    require(x.rank and x.rank == indices.rank, "it indexes a scalar")
    updates = g.cast(source, x.dtype)
    for each, length in enumerate(indices.shape if updates.rank else ()):
        updates = g.slice(updates, each, 0, length)
    axis %= x.rank
    if indices.shape == (*x.shape[:axis], 1, *x.shape[axis + 1 :]):
        own = g.reshape(g.range(x.shape[axis]), [x.shape[axis], *[1] * (x.rank - axis - 1)])
        return g.where(g.test("Equal", own, _checked(g, indices, x.shape[axis])), updates, x)
    return g.op("anydnn.Put", x, _gather(g, g.positions(x), axis, indices), updates)
