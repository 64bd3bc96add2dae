"""Convolution and pooling."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from .._builder import Builder, Value, require, widened
from .._sizes import Size
from .registry import translates


def _window(count: int, **settings: Sequence[int]) -> dict[str, Any]:
    """ONNX's attributes, where PyTorch lets one number stand for all axes."""
    for name, values in settings.items():
        require(all(isinstance(n, int) and n >= 0 for n in values), f"its {name} are not fixed")
    window = {name: list(values) * (count // len(values)) for name, values in settings.items()}
    window["pads"] *= 2
    return window


@translates("convolution")
def _convolution(
    g: Builder,
    x: Value,
    weights: Value,
    bias: Value | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    is_transposed: bool,
    extra: Sequence[int],
    groups: int,
) -> Value:
    require(isinstance(groups, int), "its groups are not fixed")
    more = {"output_padding": extra} if is_transposed else {}
    window = _window(x.rank - 2, strides=stride, pads=padding, dilations=dilation, **more)
    operator = "ConvTranspose" if is_transposed else "Conv"
    return g.op(operator, x, weights, bias, group=groups, **window)


@translates("convolution_backward")
def _convolution_gradients(
    g: Builder,
    grad: Value,
    x: Value,
    weights: Value,
    _: object,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    is_transposed: bool,
    __: object,
    groups: int,
    wanted: Sequence[bool],
) -> list[Value]:
    require(isinstance(groups, int), "its groups are not fixed")
    require(not (is_transposed and wanted[0]), "it is transposed, and its input is empty")
    window = _window(x.rank - 2, strides=stride, pads=padding, dilations=dilation)
    operands = (x, grad) if is_transposed else (grad, x)
    return g.ops(2 * [x.dtype], "anydnn.ConvGradients", *operands, weights, group=groups, **window)


def _batched(g: Builder, x: Value, count: int) -> Value:
    return x if x.rank == count + 2 else g.reshape(x, [1, *x.shape])


def _pooling(*settings: Sequence[int]) -> dict[str, Any]:
    names = "kernel_shape", "strides", "pads", "dilations"
    return _window(2, **dict(zip(names, settings, strict=True)))


@translates("anydnn::winning_taps")
def _winning_taps(g: Builder, x: Value, shape: Sequence[Size], *window: Sequence[int]) -> Value:
    operands = _batched(g, x, 2), g.integers([1, *shape][-4:])
    taps = g.ops([g.result.dtype], "anydnn.WinningTaps", *operands, **_pooling(*window))[0]
    return g.reshape(taps, shape)


@translates("anydnn::pool_gradient")
def _pool_gradient(
    g: Builder, grad: Value, taps: Value | None, shape: Sequence[Size], *window: Sequence[int]
) -> Value:
    operands = _batched(g, grad, 2), g.integers([1, *shape][-4:]), taps
    return g.reshape(g.op("anydnn.PoolGradient", *operands, **_pooling(*window)), shape)


def _max_pool(
    count: int,
    g: Builder,
    x: Value,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    rounds_up: bool,
) -> list[Value]:
    window = _window(
        count, kernel_shape=kernel, strides=stride or kernel, pads=padding, dilations=dilation
    )
    images = _batched(g, x, count)
    y, argmax = g.ops([x.dtype, torch.int64], "MaxPool", images, ceil_mode=int(rounds_up), **window)
    # ONNX counts from the start of the tensor, and PyTorch from that of the plane.
    argmax = g.apply("Mod", argmax, math.prod(x.shape[-count:]))
    return [g.reshape(result, g.result.shape) for result in (y, argmax)]


def _average_pool(
    count: int,
    g: Builder,
    x: Value,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    rounds_up: bool,
    counts_padding: bool,
    divisor: int | None,
) -> Value:
    window = _window(count, kernel_shape=kernel, strides=stride or kernel, pads=padding)
    images = _batched(g, x, count)
    if divisor is None:
        window |= {"ceil_mode": int(rounds_up), "count_include_pad": int(counts_padding)}
        return g.reshape(g.op("AveragePool", images, **window), g.result.shape)
    # With padding to spare at the end, every window is whole, so its mean gives its sum.
    for axis, step in enumerate(window["strides"]):
        window["pads"][count + axis] += step - 1
    y = g.op("AveragePool", images, count_include_pad=1, **window)
    for axis in range(-count, 0):
        y = g.slice(y, axis, 0, g.result.shape[axis])
    y = g.apply("Mul", g.cast(y, widened(y.dtype)), math.prod(window["kernel_shape"]) / divisor)
    return g.reshape(y, g.result.shape)


for count in 2, 3:
    translates(f"max_pool{count}d_with_indices")(partial(_max_pool, count))
    translates(f"avg_pool{count}d")(partial(_average_pool, count))
