"""Backward operators, in terms of forward ones and of the library's own."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._sizes import axis_order, hint_of, inverse

aten = torch.ops.aten


def _can_translate(*tensors: Tensor) -> bool:
    return all(x.device.type in ("cpu", "cuda") and all(map(hint_of, x.shape)) for x in tensors)


def _like(x: Tensor, gradient: Tensor) -> Tensor:
    """With the type and the order of axes of x."""
    order = axis_order(x)
    return gradient.to(x.dtype).permute(order).contiguous().permute(inverse(order))


def _each(values: Sequence[int], count: int) -> list[int]:
    return list(values) * (count // len(values))


def _convolution(
    grad: Tensor,
    x: Tensor,
    weights: Tensor,
    bias_shape: object,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    is_transposed: bool,
    extra: object,
    groups: int,
    wanted: Sequence[bool],
) -> Any:
    """Leaves what has kernels of its own. A forward convolution can take an epilogue."""
    left = [wanted[0] and not is_transposed and max(stride) > 1, wanted[1], False]
    if x.numel() == 0 or left == list(wanted):
        return NotImplemented
    window = [_each(values, x.ndim - 2) for values in (stride, padding, dilation)]
    of_x = of_weights = of_bias = None
    if any(left):
        settings = bias_shape, *window, is_transposed, extra, groups
        of_x, of_weights, _ = aten.convolution_backward(grad, x, weights, *settings, left)
    if wanted[0] and not left[0]:
        none = [0] * (x.ndim - 2)
        of_x = aten.convolution(grad, weights, None, *window, not is_transposed, none, groups)
        for axis in range(2, x.ndim if is_transposed else 2):
            of_x = of_x.narrow(axis, 0, x.shape[axis])
    if wanted[2]:
        of_bias = grad.sum([0, *range(2, grad.ndim)])
    return of_x, of_weights, of_bias


def _window(
    kernel: Sequence[int], stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]
) -> list[list[int]]:
    return [_each(values, 2) for values in (kernel, stride or kernel, padding, dilation)]


def _max_pool(
    grad: Tensor,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    *_: object,
) -> Any:
    """The forward pass then saves the number of each window's winning tap, in a byte."""
    if not _can_translate(x, grad):
        return NotImplemented
    window = _window(kernel, stride, padding, dilation)
    taps = torch.ops.anydnn.winning_taps(x, grad.shape, *window)
    return _like(x, torch.ops.anydnn.pool_gradient(grad, taps, x.shape, *window))


def _average_pool(
    grad: Tensor,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    *rules: Any,
) -> Any:
    if not _can_translate(x, grad):
        return NotImplemented
    window = _window(kernel, stride, padding, [1])
    ones = x.new_ones((1, *x.shape[-2:]))
    sums = aten.avg_pool2d(ones, kernel, stride, padding, rules[0], True, 1)
    shares = aten.avg_pool2d(ones, kernel, stride, padding, *rules) / sums * math.prod(window[0])
    return _like(x, torch.ops.anydnn.pool_gradient(grad * shares, None, x.shape, *window))


def _attention(operator: Any, *arguments: Any, **keywords: Any) -> Any:
    """The four kernels take the same operands, under several names and in several orders."""
    names = [argument.name for argument in operator._schema.arguments]
    given = dict(zip(names, arguments, strict=False)) | keywords
    q, k, v = given["query"], given["key"], given["value"]
    is_causal = given.get("is_causal", False)
    # This kernel alone aligns the last query with the last key.
    is_shifted = is_causal and operator is FLASH and q.shape[-2] != k.shape[-2]
    wants_mask = given.get("grad_input_mask", [False])[-1]
    if given["dropout_p"] or is_shifted or wants_mask or q.ndim != 4 or not _can_translate(q, k, v):
        return NotImplemented
    logsumexp = given["logsumexp"].flatten(2)[..., : q.shape[-2]]
    mask = given.get("attn_mask", given.get("attn_bias"))
    gradients = torch.ops.anydnn.attention_gradients(
        q, k, v, mask, given["out"], logsumexp, arguments[0], is_causal, given.get("scale")
    )
    return (*gradients, None)[: len(operator._schema.returns)]


FLASH = aten._scaled_dot_product_flash_attention_backward.default
ATTENTIONS = (
    FLASH,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default,
    aten._scaled_dot_product_efficient_attention_backward.default,
    aten._scaled_dot_product_cudnn_attention_backward.default,
)
GRADIENTS: dict[Any, Callable[..., Any]] = {
    aten.convolution_backward.default: _convolution,
    aten.max_pool2d_with_indices_backward.default: _max_pool,
    aten.avg_pool2d_backward.default: _average_pool,
    **{operator: partial(_attention, operator) for operator in ATTENTIONS},
}
