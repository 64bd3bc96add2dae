"""The fast paths of nn.MultiheadAttention and nn.TransformerEncoderLayer, in pieces."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

aten = torch.ops.aten
KEY_PADDING = 1  # the kind of mask that is (batch, key)


def _multi_head_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    _: int,
    heads: int,
    in_weights: Tensor,
    in_bias: Tensor,
    out_weights: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    gives_weights: bool = True,
    averages_weights: bool = True,
    mask_kind: int | None = None,
) -> Any:
    if queries.is_nested:
        return NotImplemented
    parts = zip((queries, keys, values), in_weights.chunk(3), in_bias.chunk(3), strict=True)
    q, k, v = (functional.linear(*p).unflatten(-1, (heads, -1)).transpose(1, 2) for p in parts)
    scores = q @ k.mT * q.shape[-1] ** -0.5
    if mask is not None:
        mask = mask[:, None, None] if mask_kind == KEY_PADDING and mask.ndim == 2 else mask
        scores = scores + torch.where(mask.bool(), -math.inf, 0.0).to(scores.dtype)
    p = scores.softmax(-1)
    result = functional.linear((p @ v).transpose(1, 2).flatten(2), out_weights, out_bias)
    if not gives_weights:
        return result, result.new_empty(0)
    return result, p.mean(1) if averages_weights else p


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    in_weights: Tensor,
    in_bias: Tensor,
    out_weights: Tensor,
    out_bias: Tensor,
    uses_gelu: bool,
    normalizes_first: bool,
    epsilon: float,
    scale_1: Tensor,
    shift_1: Tensor,
    scale_2: Tensor,
    shift_2: Tensor,
    up_weights: Tensor,
    up_bias: Tensor,
    down_weights: Tensor,
    down_bias: Tensor,
    mask: Tensor | None = None,
    mask_kind: int | None = None,
) -> Any:
    if x.is_nested:
        return NotImplemented

    def attend(y: Tensor) -> Tensor:
        weights = in_weights, in_bias, out_weights, out_bias
        return _multi_head_attention(
            y, y, y, width, heads, *weights, mask, False, False, mask_kind
        )[0]

    def feed_forward(y: Tensor) -> Tensor:
        y = functional.linear(y, up_weights, up_bias)
        y = functional.gelu(y) if uses_gelu else y.relu()
        return functional.linear(y, down_weights, down_bias)

    for block, *affine in (attend, scale_1, shift_1), (feed_forward, scale_2, shift_2):
        if normalizes_first:
            x = x + block(functional.layer_norm(x, [width], *affine, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], *affine, epsilon)
    return x


FAST_PATHS: dict[Any, Callable[..., Any]] = {
    aten._native_multi_head_attention.default: _multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
