"""Which of ATen's operators are written in terms of others before they are translated."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, get_decompositions

from ._gradients import GRADIENTS
from ._operators import TRANSLATIONS
from ._sizes import axis_order, inverse
from ._transformer import FAST_PATHS

aten = torch.ops.aten

BEYOND_CORE = """
    _adaptive_avg_pool2d _batch_norm_with_update _batch_norm_with_update_functional
    _batch_norm_no_update _fused_rms_norm _fused_rms_norm_backward _log_softmax_backward_data
    _native_batch_norm_legit _native_batch_norm_legit_functional _softmax_backward_data
    _unsafe_index_put batch_norm_backward elu_backward gelu_backward linalg_vector_norm
    native_batch_norm native_batch_norm_backward native_group_norm_backward
    native_layer_norm_backward reflection_pad1d reflection_pad2d replication_pad1d
    replication_pad2d upsample_bicubic2d upsample_bilinear2d upsample_nearest1d upsample_nearest2d
    upsample_nearest3d
"""

# PyTorch's own kernels for these are faster than their pieces, or draw eager mode's numbers.
KEPT_WHOLE = "bernoulli embedding_dense_backward index_add rand_like randn_like uniform"


def _dropout(x: Tensor, p: float, train: bool | None) -> Any:
    """The mask does not depend on x, so it is drawn ahead of the partition that uses it."""
    if train is False or not 0 < p < 1:
        return NotImplemented
    order = axis_order(x)
    blank = torch.empty([x.shape[axis] for axis in order], dtype=torch.bool, device=x.device)
    mask = aten.bernoulli.p(blank, 1 - p).permute(inverse(order))
    return x * mask * (1 / (1 - p)), mask


def _named(names: str) -> list[Any]:
    return [getattr(aten, name) for name in names.split() if hasattr(aten, name)]


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    table = {**core_aten_decompositions(), **get_decompositions(_named(BEYOND_CORE))}
    whole = _named(KEPT_WHOLE)
    table = {
        operator: pieces
        for operator, pieces in table.items()
        if operator not in TRANSLATIONS and getattr(operator, "overloadpacket", None) not in whole
    }
    return table | GRADIENTS | FAST_PATHS | {aten.native_dropout.default: _dropout}
