"""PyTorch's strided tensors as the library's, which are row-major once their axes are reordered."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.fx import Node

from .._library import Error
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
        self.is_guarded = node.op == "placeholder"  # Dynamo has checked its type and shape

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

    def accept(self, x: Tensor) -> Tensor:
        """An operator in PyTorch may give another tensor than it promised while it was traced."""
        if not self.port.is_guarded and (x.dtype != self.dtype or x.shape != self.shape):
            raise Error(
                f"{self.port.value.name} is {tuple(x.shape)} of {x.dtype}, "
                f"but was traced as {self.shape} of {self.dtype}"
            )
        return x if x.stride() == self.strides else self.port.dense(x)

    def with_gaps(self, dense: Tensor) -> Tensor:
        spread = torch.empty_strided(
            self.shape, self.eager_strides, dtype=self.dtype, device=dense.device
        )
        return spread.copy_(dense)
