"""Backward operators that ONNX lacks, in terms of forward ones."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ._sizes import axis_order, inverse

aten = torch.ops.aten
MOST_WINDOWS = 16  # that cover one pixel; each is a term of a pooling's gradient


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


def _windows_over(
    x: Tensor, grad: Tensor, kernel: Sequence[int], stride: Sequence[int], padding: Sequence[int]
) -> Iterator[tuple[Callable[[Tensor], Tensor], Tensor]]:
    """For each window that may cover a pixel: how to read its result there, and whether it does."""
    choices = []
    settings = (_each(values, 2) for values in (kernel, stride or kernel, padding))
    for axis, k, s, p in zip((-2, -1), *settings, strict=True):
        at = torch.arange(x.shape[axis], device=x.device) + p
        count = grad.shape[axis]
        windows = [at // s - back for back in range(math.ceil(k / s))]
        choices.append(
            [(w.clamp(0, count - 1), (w >= 0) & (w < count) & (at - w * s < k)) for w in windows]
        )
    for (rows, in_rows), (columns, in_columns) in itertools.product(*choices):

        def read(t: Tensor, rows: Tensor = rows, columns: Tensor = columns) -> Tensor:
            return t.index_select(-2, rows).index_select(-1, columns)

        yield read, in_rows[:, None] & in_columns


def _overlap(kernel: Sequence[int], stride: Sequence[int]) -> int:
    pairs = zip(_each(kernel, 2), _each(stride or kernel, 2), strict=True)
    return math.prod(math.ceil(k / s) for k, s in pairs)


def _max_pool(
    grad: Tensor,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    _: bool,
    argmax: Tensor,
) -> Any:
    if max(dilation) > 1 or _overlap(kernel, stride) > MOST_WINDOWS:
        return NotImplemented
    own = torch.arange(x.shape[-2] * x.shape[-1], device=x.device).view(x.shape[-2:])
    windows = _windows_over(x, grad, kernel, stride, padding)
    total = sum(
        torch.where(covers & (read(argmax) == own), read(grad), 0) for read, covers in windows
    )
    return _like(x, total)


def _average_pool(
    grad: Tensor,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    *rules: Any,
) -> Any:
    if _overlap(kernel, stride) > MOST_WINDOWS:
        return NotImplemented
    ones = x.new_ones((1, *x.shape[-2:]))
    sums = aten.avg_pool2d(ones, kernel, stride, padding, rules[0], True, 1)
    shares = grad * (aten.avg_pool2d(ones, kernel, stride, padding, *rules) / sums)
    windows = _windows_over(x, grad, kernel, stride, padding)
    total = sum(torch.where(covers, read(shares), 0) for read, covers in windows)
    return _like(x, total)


def _attention(
    grad: Tensor,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    result: Tensor,
    _: Tensor,
    dropout: float,
    is_causal: bool,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Any:
    """Computes P again, so the forward pass saves nothing but its operands and its result."""
    if dropout:
        return NotImplemented
    wide = torch.promote_types(queries.dtype, torch.float32)
    scale = 1 / math.sqrt(queries.shape[-1]) if scale is None else scale
    repeats = queries.shape[1] // keys.shape[1]
    q, d_out = queries.to(wide), grad.to(wide)
    k, v = (t.to(wide).repeat_interleave(repeats, 1) for t in (keys, values))
    scores = q @ k.mT * scale
    if attn_mask is not None:
        scores = scores + attn_mask
    if is_causal:
        rows, columns = (torch.arange(n, device=q.device) for n in scores.shape[-2:])
        scores = torch.where(columns <= rows[:, None], scores, -math.inf)
    p = torch.where(scores == -math.inf, 0, scores.softmax(-1))
    d_scores = p * (d_out @ v.mT - (d_out * result).sum(-1, keepdim=True)) * scale
    d_k, d_v = (t.unflatten(1, (-1, repeats)).sum(2) for t in (d_scores.mT @ q, p.mT @ d_out))
    pairs = (queries, d_scores @ k), (keys, d_k), (values, d_v)
    return tuple(_like(*pair) for pair in pairs)


GRADIENTS: dict[Any, Callable[..., Any]] = {
    aten.convolution_backward.default: _convolution,
    aten.max_pool2d_with_indices_backward.default: _max_pool,
    aten.avg_pool2d_backward.default: _average_pool,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention,
}
