"""The peers of attention: PyTorch's back ends, of which cuDNN is one."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from library import Failure, Measurement, Run
from operands import Operands, option
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

BACKENDS = {"cuDNN": SDPBackend.CUDNN_ATTENTION, "FlashAttention-2": SDPBackend.FLASH_ATTENTION}


def gradient_peers(data: Operands, causal: bool) -> tuple[Callable[[int], Tensor], dict[str, Run]]:
    """FlashAttention-2's forward pass also gives the library what it reads."""
    q, k, v, dy = (data.one(role) for role in ("src", "keys", "values", "diff_dst"))
    aten = torch.ops.aten
    saved = [
        aten._scaled_dot_product_flash_attention(*inputs, 0.0, causal)
        for inputs in zip(q, k, v, strict=True)
    ]
    for y, workspace, forward in zip(data.one("dst"), data.one("workspace"), saved, strict=True):
        y.copy_(forward[0])
        workspace.zero_()
        workspace.view(*forward[1].shape, -1)[..., 0] = forward[1]  # the logsumexp

    def gradient(i: int) -> Tensor:
        gradients: tuple[Tensor, ...] = aten._scaled_dot_product_flash_attention_backward(
            dy[i], q[i], k[i], v[i], *saved[i][:6], 0.0, causal, *saved[i][6:8]
        )
        return gradients[0]

    cudnn_saved = [
        aten._scaled_dot_product_cudnn_attention(*inputs, None, True, 0.0, causal)
        for inputs in zip(q, k, v, strict=True)
    ]

    def cudnn_gradient(i: int) -> object:
        y, logsumexp, *lengths, seed, offset, _ = cudnn_saved[i]
        return aten._scaled_dot_product_cudnn_attention_backward(
            dy[i], q[i], k[i], v[i], y, logsumexp, seed, offset, None, *lengths, 0.0, causal
        )

    return gradient, {"cuDNN": cudnn_gradient, "FlashAttention-2": gradient}


def attention_peers(
    measurement: Measurement, data: Operands
) -> tuple[Callable[[int], Tensor], dict[str, Run]]:
    q, k, v = (data.one(role) for role in ("src", "keys", "values"))
    causal = option(measurement, "alg") == "causal"
    if causal and q[0].shape[2] != k[0].shape[2]:
        raise Failure("the peers' causal mask starts at the first key, and ours ends at the last")
    if causal:
        # The first queries see few keys and have large results, whose rounding sets the error.
        data.tolerance *= math.log(q[0].shape[2] + 2) / 2
    if data.result != "dst":
        return gradient_peers(data, causal)

    def by(backend: SDPBackend) -> Callable[[int], Tensor]:
        def attend(i: int) -> Tensor:
            with sdpa_kernel(backend):
                return F.scaled_dot_product_attention(
                    q[i], k[i], v[i], is_causal=causal, enable_gqa=q[i].shape[1] != k[i].shape[1]
                )

        return attend

    if q[0].is_cuda and q[0].dtype == torch.float32:
        efficient = by(SDPBackend.EFFICIENT_ATTENTION)
        return efficient, {"memory-efficient": efficient}
    rivals: dict[str, Run] = {name: by(backend) for name, backend in BACKENDS.items()}
    flash = by(SDPBackend.FLASH_ATTENTION)
    return flash, rivals if q[0].is_cuda else {"flash": flash}
