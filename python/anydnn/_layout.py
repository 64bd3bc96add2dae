"""The type, shape and strides of an array."""

import math
from typing import NamedTuple

from ._library import Error

Shape = tuple[int, ...]

REALS = "float16", "bfloat16", "float32", "float64"


class Layout(NamedTuple):
    type: str  # as NumPy names it
    shape: Shape
    strides: Shape | None = None  # in elements; None is row-major

    @property
    def is_dense(self) -> bool:
        axes = enumerate(zip(self.shape, self.strides or (), strict=False))
        return 0 in self.shape or all(
            length == 1 or stride == math.prod(self.shape[axis + 1 :])
            for axis, (length, stride) in axes
        )

    @property
    def is_regular(self) -> bool:
        """Whether the library takes it: no stride is negative, or within another axis's span."""
        axes = zip(self.strides or (), self.shape, strict=False)
        span = 0
        for stride, length in sorted(axis for axis in axes if axis[1] > 1 and axis[0]):
            if stride < span:
                return False
            span = stride * length
        return True

    @property
    def is_broadcast(self) -> bool:
        return any(n > 1 and not s for n, s in zip(self.shape, self.strides or (), strict=False))

    @property
    def reach(self) -> int:
        """How many elements there are from the first to past the last."""
        if not self.strides or 0 in self.shape:
            return math.prod(self.shape)
        return 1 + sum((n - 1) * s for n, s in zip(self.shape, self.strides, strict=True))

    def simplified(self) -> "Layout":
        """Without the arbitrary strides that axes of length 1 and empty arrays may have."""
        if not self.strides or 0 in self.shape:
            return self._replace(strides=None)
        axes = list(zip(self.shape, self.strides, strict=True))
        outermost = max((n * s for n, s in axes if n > 1), default=1) or 1
        return self._replace(strides=tuple(s if n > 1 else outermost for n, s in axes))

    def with_rank(self, rank: int) -> "Layout":
        """Puts axes of length 1 in front, as broadcasting does."""
        ones = (1,) * (rank - len(self.shape))
        return Layout(self.type, ones + self.shape, self.strides and ones + self.strides)

    def in_groups(self, groups: int) -> "Layout":
        """Splits the first axis in two."""
        type_, shape, strides = self
        if groups < 1 or shape[0] % groups:
            raise Error(f"{groups} groups do not divide {shape[0]} output channels")
        size = shape[0] // groups
        return Layout(type_, (groups, size, *shape[1:]), strides and (strides[0] * size, *strides))
