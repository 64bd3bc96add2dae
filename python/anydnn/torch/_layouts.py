"""PyTorch's strided tensors as the library's, which are row-major once their axes are reordered."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.fx import Node

from ._builder import Value
from ._sizes import Size, axis_order, size_of


class Port:
    """An input or an output of a partition."""

    def __init__(self, node: Node) -> None:
        example = node.meta["val"]
        self.value = Value.like(node.name, example)
        self.stored = Value(f"{node.name}:stored", example.dtype)
        self.strides = tuple(map(size_of, example.stride()))
        self.order = axis_order(example)

    def dense(self, tensor: Tensor) -> Tensor:
        return tensor.permute(self.order).contiguous()


class Layout:
    """A port with the sizes of one call."""

    def __init__(self, port: Port, evaluate: Callable[[Size], int]) -> None:
        self.port = port
        self.dtype = port.value.dtype
        self.shape = tuple(map(evaluate, port.value.shape))
        self.stored_shape = [self.shape[axis] for axis in port.order]
        self.bytes = math.prod(self.shape) * self.dtype.itemsize
        self.eager_strides = tuple(map(evaluate, port.strides))
        strides = list(self.eager_strides)
        for place, axis in enumerate(port.order):
            if self.shape[axis] > 1 and self.bytes:
                strides[axis] = math.prod(self.stored_shape[place + 1 :])
        self.strides = tuple(strides)
        self.has_gaps = self.strides != self.eager_strides and 0 not in self.eager_strides

    def with_gaps(self, dense: Tensor) -> Tensor:
        spread = torch.empty_strided(
            self.shape, self.eager_strides, dtype=self.dtype, device=dense.device
        )
        return spread.copy_(dense)
