import math
from collections.abc import Sequence
from typing import Any

from .._layout import Shape
from .._library import Error
from .._primitives import BIAS, DST, INFERENCE, SRC, WEIGHTS, Primitive, attributes
from .._problem import Plan, Problem

DIRECT = 1


def _per_axis(name: str, value: Any, count: int, least: int) -> Shape:
    values = value if isinstance(value, tuple) else (value,) * count
    if len(values) != count or not all(isinstance(n, int) and n >= least for n in values):
        raise Error(f"{name} is {value!r}, not 1 or {count} numbers of at least {least}")
    return values


def _pads(padding: Any, lengths: Shape, spans: Sequence[int], strides: Shape) -> list[Shape]:
    """For each axis, what goes before it and after it."""
    if padding == "same":
        axes = zip(lengths, spans, strides, strict=True)
        totals = [max((n - 1) // s * s + span - n, 0) for n, span, s in axes]
        return [(total // 2, total - total // 2) for total in totals]
    padding = 0 if padding == "valid" else padding
    entries = padding if isinstance(padding, tuple) else (padding,) * len(lengths)
    if len(entries) != len(lengths):
        raise Error(f"padding is {padding}, not a number or a pair for each of {len(lengths)} axes")
    return [_per_axis("padding", entry, 2, 0) for entry in entries]


def plan_convolution(
    problem: Problem, stride: Any, padding: Any, dilation: Any, groups: Any, activation: str | None
) -> Plan:
    x, weights, bias = problem.array("x"), problem.array("weights"), problem.optional("bias")
    count, lengths, kernel = len(x.shape) - 2, x.shape[2:], weights.shape[2:]
    if count < 1 or len(weights.shape) != len(x.shape):
        raise Error(f"x, {x.shape}, and the weights, {weights.shape}, need one rank, at least 3")
    strides = _per_axis("stride", stride, count, 1)
    gaps = tuple(d - 1 for d in _per_axis("dilation", dilation, count, 1))
    spans = [(k - 1) * (gap + 1) + 1 for k, gap in zip(kernel, gaps, strict=True)]
    pads = _pads(padding, lengths, spans, strides)
    axes = zip(lengths, pads, spans, strides, strict=True)
    pixels = [(n + sum(pad) - span) // s + 1 for n, pad, span, s in axes]
    if min(pixels) < 1:
        raise Error(f"a kernel of {kernel} does not fit in {lengths}, padded")

    channels, steps = weights.shape[0], None
    if problem.has_views and x.strides and x.strides[1] < x.strides[-1]:
        outer = [channels * math.prod(pixels[axis:]) for axis in range(count + 1)]
        steps = outer[0], 1, *outer[1:]
    result = problem.result(x.type, (x.shape[0], channels, *pixels), steps)
    if groups != 1:
        weights = weights.in_groups(*_per_axis("groups", groups, 1, 1))
    layouts = {SRC: x, WEIGHTS: weights, BIAS: bias, DST: result}
    parameters = INFERENCE, DIRECT, *layouts.values(), strides, gaps, *zip(*pads, strict=True)
    function = "dnnl_convolution_forward_primitive_desc_create"
    primitive = Primitive(problem.card, function, parameters, layouts, attributes(activation))
    return Plan(primitive, result)
