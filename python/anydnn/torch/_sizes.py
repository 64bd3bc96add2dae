"""Dynamic sizes, which are SymPy's expressions in the sizes of a graph's inputs."""

from collections.abc import Iterable, Sequence
from typing import Any

import sympy
import torch
from torch.fx import Node

Size = Any  # an int or an expression


def size_of(value: Any) -> Size:
    """Unlike arithmetic on a SymInt, that on the result never adds a guard."""
    if not isinstance(value, torch.SymInt):
        return value
    expression = value.node.expr
    return int(expression) if expression.is_number else expression


def hint_of(value: Any) -> int:
    """What a size was while the graph was traced, or 0 if it depends on data."""
    return int(value.node.hint or 0 if isinstance(value, torch.SymInt) else value)


def axis_order(tensor: torch.Tensor) -> list[int]:
    """From the outermost axis in memory to the innermost. Any order would give right results."""
    if tensor.ndim < 2:
        return list(range(tensor.ndim))
    steps = list(map(hint_of, tensor.stride()))
    moving = [a for a, n in enumerate(tensor.shape) if size_of(n) != 1 and steps[a]]
    by_stride = iter(sorted(moving, key=lambda axis: -steps[axis]))
    return [next(by_stride) if axis in moving else axis for axis in range(tensor.ndim)]


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether it has no gaps and no broadcasts, for all sizes."""
    step = 1
    for axis in reversed(axis_order(tensor)):
        length = size_of(tensor.shape[axis])
        if length != 1 and size_of(tensor.stride(axis)) != step:
            return False
        step *= length
    return True


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


class Symbols:
    """Where a graph's inputs show the value of each symbol."""

    def __init__(self, inputs: Iterable[Node]) -> None:
        self.sources: dict[sympy.Symbol, tuple[Node, str, int]] = {}
        for node in inputs:
            value = node.meta.get("val")
            if isinstance(value, torch.SymInt):
                self._add(value, node, "", 0)
            elif isinstance(value, torch.Tensor) and value.layout == torch.strided:
                for axis in range(value.ndim):
                    self._add(value.size(axis), node, "size", axis)
                    self._add(value.stride(axis), node, "stride", axis)

    def _add(self, value: Any, node: Node, method: str, axis: int) -> None:
        if isinstance(size := size_of(value), sympy.Symbol):
            self.sources.setdefault(size, (node, method, axis))

    def determine(self, size: Size) -> bool:
        return isinstance(size, int) or size.free_symbols <= self.sources.keys()

    def evaluate(self, size: Size, values: Sequence[int]) -> int:
        if isinstance(size, int):
            return size
        return int(size.xreplace(dict(zip(self.sources, map(sympy.Integer, values), strict=True))))
