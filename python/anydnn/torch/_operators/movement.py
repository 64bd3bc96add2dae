"""Views, and operators that move elements to places known in advance."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor

from .._builder import Builder, Operand, Value, require
from .._sizes import Size, axis_order, inverse, is_dense, size_of
from .registry import translates

END = 2**63 - 1


@translates("view _unsafe_view alias detach squeeze squeeze.dim squeeze.dims unsqueeze")
def _reshape(g: Builder, x: Value, *_: object) -> Value:
    return g.reshape(x, g.result.shape)


@translates("permute")
def _permute(g: Builder, x: Value, order: Sequence[int]) -> Value:
    return g.transpose(x, [axis % x.rank for axis in order])


@translates("expand")
def _expand(g: Builder, x: Value, *_: object) -> Value:
    return g.expand(x, g.result.shape)


@translates("prims::broadcast_in_dim")
def _broadcast(g: Builder, x: Value, shape: Sequence[Size], axes: Sequence[int]) -> Value:
    own = dict(zip(axes, x.shape, strict=True))
    return g.expand(g.reshape(x, [own.get(axis, 1) for axis in range(len(shape))]), shape)


@translates("slice.Tensor")
def _slice(g: Builder, x: Value, axis: int, start: Size, end: Size, step: Size) -> Value:
    return g.slice(x, axis, 0 if start is None else start, END if end is None else end, step)


@translates("select.int")
def _select(g: Builder, x: Value, axis: int, index: Size) -> Value:
    return g.op("Gather", x, g.reshape(g.integers([index]), []), axis=axis)


@translates("split_with_sizes")
def _split(g: Builder, x: Value, lengths: Sequence[Size], axis: int) -> list[Value]:
    bounds = itertools.pairwise([0, *itertools.accumulate(lengths)])
    return [g.slice(x, axis, start, end) for start, end in bounds]


@translates("cat")
def _concatenate(g: Builder, parts: Sequence[Value], axis: int) -> Value:
    # PyTorch lets an empty vector stand among tensors of any rank.
    kept = [g.cast(x, g.result.dtype) for x in parts if x.rank == g.result.rank]
    return g.op("Concat", *kept, axis=axis)


@translates("flip")
def _flip(g: Builder, x: Value, axes: Sequence[int]) -> Value:
    for axis in axes if x.rank else ():
        x = g.slice(x, axis, -1, -END, -1)
    return x


@translates("repeat")
def _repeat(g: Builder, x: Value, counts: Sequence[Size]) -> Value:
    x = g.reshape(x, [1] * (len(counts) - x.rank) + list(x.shape))
    return g.op("Tile", x, g.integers(counts))


@translates("constant_pad_nd")
def _pad(g: Builder, x: Value, amounts: Sequence[Size], value: Operand) -> Value:
    last_first = [*amounts, *[0] * (2 * x.rank - len(amounts))]
    pads = last_first[-2::-2] + last_first[::-2]
    return g.op("Pad", x, g.integers(pads), g.cast(value, x.dtype))


@translates("slice_scatter")
def _slice_scatter(
    g: Builder, x: Value, part: Value, axis: int, start: Size, end: Size, step: Size
) -> Value:
    part = g.cast(part, x.dtype)
    start = 0 if start is None else start
    if step != 1:
        positions = _slice(g, g.positions(x), axis, start, end, step)
        return g.op("anydnn.Put", x, positions, part)
    before, rest = g.slice(x, axis, 0, start), g.slice(x, axis, start, END)
    return g.op("Concat", before, part, g.slice(rest, axis, part.shape[axis], END), axis=axis)


@translates("select_scatter")
def _select_scatter(g: Builder, x: Value, part: Value, axis: int, index: Size) -> Value:
    shape = list(x.shape)
    shape[axis] = 1
    return _slice_scatter(g, x, g.reshape(part, shape), axis, index, None, 1)


def _relaid(g: Builder, x: Value, old: Tensor, new: Tensor) -> Value:
    """The elements of x, if they lay in memory as `old` does, and were read as `new` is."""
    counts, offsets = (
        {size_of(fact(t)) for t in (old, new)} for fact in (Tensor.numel, Tensor.storage_offset)
    )
    is_same_memory = len(counts) == len(offsets) == 1 and is_dense(old) and is_dense(new)
    require(is_same_memory, "it does not cover its tensor once")
    order = axis_order(new)
    stored = g.reshape(g.transpose(x, axis_order(old)), [size_of(new.shape[a]) for a in order])
    return g.transpose(stored, inverse(order))


@translates("as_strided")
def _as_strided(g: Builder, x: Value, *_: object) -> Value:
    """Adaptive pooling restrides its result."""
    return _relaid(g, x, x.example, g.result.example)


@translates("as_strided_scatter")
def _as_strided_scatter(
    g: Builder, x: Value, part: Value, shape: Sequence[Size], strides: Sequence[Size], offset: Size
) -> Value:
    require(all(isinstance(n, int) for n in (*shape, *strides)) and not offset, "its strides vary")
    return _relaid(g, part, torch.empty_strided(shape, strides, device="meta"), x.example)
