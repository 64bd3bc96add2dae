"""What a translation works with: it makes the library's nodes for one of ATen's."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from .. import _model
from .._library import Handle
from ._sizes import Size, size_of

TYPES = {
    torch.float32: _model.F32,
    torch.float64: _model.F64,
    torch.float16: _model.F16,
    torch.bfloat16: _model.BF16,
    torch.int64: _model.S64,
    torch.int32: _model.S32,
    torch.int16: _model.S16,
    torch.int8: _model.S8,
    torch.uint8: _model.U8,
    torch.bool: _model.BOOL,
}
HALVES = torch.float16, torch.bfloat16
C_TYPES: dict[Any, Any] = {
    torch.float32: ctypes.c_float,
    torch.float64: ctypes.c_double,
    torch.int64: ctypes.c_int64,
    torch.bool: ctypes.c_bool,
}


class Unsupported(Exception):
    """Says why a node is left to PyTorch."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unsupported(otherwise)


def widened(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in HALVES else dtype


@dataclass(frozen=True)
class Value:
    name: str
    dtype: torch.dtype
    shape: tuple[Size, ...] = ()  # is set only for ATen's own operands and results
    example: Any = field(default=None, compare=False)  # likewise: the tensor that was traced

    @staticmethod
    def like(name: str, tensor: torch.Tensor) -> "Value":
        return Value(name, tensor.dtype, tuple(map(size_of, tensor.shape)), tensor)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def port(self) -> _model.Port:
        return self.name, TYPES[self.dtype]


Operand = Any  # a Value, a number or a Size


class Builder:
    def __init__(self, name: str, results: Sequence[Value] = ()) -> None:
        self.name = name
        self.results = results
        self.nodes: list[Handle] = []
        self.constants: list[tuple[str, int, list[int], object]] = []
        self.sizes: dict[str, Size] = {}  # the inputs that bring dynamic sizes
        self.checks: list[Value] = []  # scalars that are 1 if an index is out of range
        self._count = 0

    @property
    def result(self) -> Value:
        return self.results[0]

    def _new(self, dtype: torch.dtype) -> Value:
        self._count += 1
        return Value(f"{self.name}:{self._count}", dtype)

    def define(
        self, outputs: Sequence[Value], operator: str, *inputs: Value | None, **attributes: Any
    ) -> None:
        ports = [x.port if x else ("", _model.F32) for x in inputs]
        self.nodes.append(
            _model.create_node(operator, ports, [y.port for y in outputs], attributes)
        )

    def ops(
        self, dtypes: Sequence[torch.dtype], operator: str, *inputs: Value | None, **attributes: Any
    ) -> list[Value]:
        outputs = [self._new(dtype) for dtype in dtypes]
        self.define(outputs, operator, *inputs, **attributes)
        return outputs

    def op(self, operator: str, first: Value, *others: Value | None, **attributes: Any) -> Value:
        """The result has the type of the first operand."""
        return self.ops([first.dtype], operator, first, *others, **attributes)[0]

    def test(self, operator: str, *inputs: Value) -> Value:
        return self.ops([torch.bool], operator, *inputs)[0]

    def _constant(self, numbers: Sequence[Any], dtype: torch.dtype, shape: list[int]) -> Value:
        value = self._new(dtype)
        self.constants.append((*value.port, shape, (C_TYPES[dtype] * len(numbers))(*numbers)))
        return value

    def _dynamic(self, size: Size) -> Value:
        """A vector of one size. It comes as the shape of an empty input, of (0, plus, minus)."""
        carrier = self._new(torch.uint8)
        self.sizes[carrier.name] = size
        plus, minus = (
            self.ops([torch.int64], "Shape", carrier, start=i, end=i + 1)[0] for i in (1, 2)
        )
        return self.op("Sub", plus, minus)

    def integers(self, sizes: Sequence[Size]) -> Value:
        if all(isinstance(size, int) for size in sizes):
            return self._constant(sizes, torch.int64, [len(sizes)])
        parts = [self.integers([s]) if isinstance(s, int) else self._dynamic(s) for s in sizes]
        return self.op("Concat", *parts, axis=0)

    def cast(self, x: Operand, dtype: torch.dtype) -> Value:
        """Any operand as a tensor of that type."""
        if isinstance(x, int | float):
            if dtype.is_floating_point or dtype == torch.bool:
                x = self._constant([x], widened(dtype), [])
            else:
                require(abs(x) <= 2**63, f"{x} is no integer")
                x = self._constant([int(x)], torch.int64, [])
        elif not isinstance(x, Value):
            x = self.reshape(self._dynamic(x), [])
        if x.dtype == dtype:
            return x
        return replace(self.ops([dtype], "Cast", x, to=TYPES[dtype])[0], shape=x.shape)

    def apply(self, operator: str, x: Value, y: Operand) -> Value:
        return self.op(operator, x, self.cast(y, x.dtype))

    def where(self, condition: Value, x: Value, y: Operand) -> Value:
        return self.ops([x.dtype], "Where", condition, x, self.cast(y, x.dtype))[0]

    def reshape(self, x: Value, shape: Sequence[Size]) -> Value:
        return replace(self.op("Reshape", x, self.integers(shape), allowzero=1), shape=tuple(shape))

    def expand(self, x: Value, shape: Sequence[Size]) -> Value:
        return replace(self.op("Expand", x, self.integers(shape)), shape=tuple(shape))

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return x if list(order) == sorted(order) else self.op("Transpose", x, perm=order)

    def slice(self, x: Value, axis: int, start: Size, end: Size, step: Size = 1) -> Value:
        return self.op("Slice", x, *(self.integers([n]) for n in (start, end, axis, step)))

    def range(self, count: Size) -> Value:
        return self.op("Range", *(self.cast(n, torch.int64) for n in (0, count, 1)))

    def positions(self, x: Value) -> Value:
        """Each element's row-major position."""
        return self.reshape(self.range(math.prod(x.shape)), x.shape)

    def reduce(self, operator: str, x: Value, axes: Sequence[int]) -> Value:
        """The axes stay, with length 1."""
        return self.op(operator, x, self.integers(axes), noop_with_empty_axes=1)
