"""Copies, casts, and tensors made from numbers."""

import torch

from .._builder import Builder, Operand, Value, require, widened
from .registry import translates


@translates("clone lift_fresh_copy prims::convert_element_type")
def _clone(g: Builder, x: Value, *_: object) -> Value:
    return x


@translates("_to_copy")
def _to(
    g: Builder, x: Value, _: object, __: object, ___: object, pins: bool, *____: object
) -> Value:
    require(not pins, "it pins memory")
    return x


@translates("copy copy_ full full_like fill.Scalar fill.Tensor")
def _fill(g: Builder, _: object, source: Operand, *__: object) -> Value:
    return g.expand(g.cast(source, g.result.dtype), g.result.shape)


@translates("scalar_tensor")
def _scalar(g: Builder, number: Operand, *_: object) -> Value:
    return g.cast(number, g.result.dtype)


@translates("arange.start_step")
def _arange(g: Builder, start: Operand, _: Operand, step: Operand, *__: object) -> Value:
    is_whole = not isinstance(start, float) and not isinstance(step, float)
    require(is_whole or g.result.dtype.is_floating_point, "it counts integers in real steps")
    steps = g.cast(g.range(g.result.shape[0]), torch.int64 if is_whole else torch.float64)
    return g.cast(g.apply("Add", g.apply("Mul", steps, step), start), widened(g.result.dtype))


@translates("prims::iota")
def _iota(g: Builder, _: Operand, start: Operand, step: Operand, *__: object) -> Value:
    return _arange(g, start, None, step)
