"""PyTorch's layers of transformers, in the forms that reach the library's attention."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.nn import functional

from ._sizes import size_of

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


def _with_whole_rows(mask: Tensor, keys: Tensor) -> Tensor:
    """Broadcast along the other axes as before."""
    for axis in range(mask.ndim - 1):
        mask = mask.narrow(axis, 0, 1) if size_of(mask.stride(axis)) == 0 else mask
    return mask.expand(*mask.shape[:-1], keys.shape[-2]).clone(
        memory_format=torch.contiguous_format
    )


def prefer_fused_attention(module: GraphModule, may_fall_back: bool) -> None:
    """On a card, PyTorch traces attention as pieces in f32 if its mask's rows have gaps or repeats.
    Only such pieces take dropout without PyTorch's kernels."""
    target = functional.scaled_dot_product_attention
    for node in module.graph.find_nodes(op="call_function", target=target):
        names = "query", "key", "value", "attn_mask", "dropout_p", "is_causal"
        given = dict(zip(names, node.args, strict=False)) | node.kwargs
        mask = given.get("attn_mask")
        example = mask.meta.get("example_value") if isinstance(mask, Node) else None
        if example is None or not example.is_cuda:
            continue
        if (
            example.ndim
            and size_of(example.stride(-1)) != 1
            and (may_fall_back or not given.get("dropout_p"))
        ):
            with module.graph.inserting_before(node):
                given["attn_mask"] = module.graph.call_function(
                    _with_whole_rows, (mask, given["key"])
                )
            node.args, node.kwargs = (), given
    module.recompile()


FAST_PATHS: dict[Any, Callable[..., Any]] = {
    aten._native_multi_head_attention.default: _multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
