"""What a function sees of its arrays when it meets a new problem, and the plan that it makes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ._arrays import Library
from ._layout import REALS, Layout, Shape
from ._library import Card, Error, Handle

Conversion = Callable[[Library, Any], Any]


class Plan(NamedTuple):
    run: Callable[[Handle, list[int]], None]  # takes the addresses of the arrays and of the result
    result: Layout


class Convert(Exception):
    """Ends planning, which starts again once the array is converted."""

    def __init__(self, name: str, conversion: Conversion) -> None:
        self.name, self.conversion = name, conversion


class Problem:
    def __init__(self, card: Card | None, layouts: dict[str, Layout], has_views: bool) -> None:
        self.card = card
        self.layouts = layouts
        self.has_views = has_views  # whether the result's library does

    def copy(self, name: str, type_: str | None = None) -> Convert:
        return Convert(name, lambda library, array: library.convert(array, type_))

    def array(self, name: str, types: tuple[str, ...] = REALS, *, dense: bool = False) -> Layout:
        if not (layout := self.layouts.get(name)):
            raise TypeError(f"{name}: expected an array, not None")
        if layout.type not in types:
            raise Error(f"{name} is of {layout.type}, not {' or '.join(types)}")
        if not (layout.is_dense if dense else layout.is_regular):
            raise self.copy(name)
        return layout

    def optional(self, name: str, rank: int = 0) -> Layout | None:
        return self.array(name).with_rank(rank) if name in self.layouts else None

    def real(self, name: str) -> Layout:
        """Takes integers as f32."""
        if "int" in self.layouts[name].type:
            raise self.copy(name, "float32")
        if not self.layouts[name].shape:
            raise Error(f"{name} has no axes")
        return self.array(name)

    def vector(self, name: str, length: int, type_: str) -> Layout | None:
        if not (layout := self.layouts.get(name)):
            return None
        if layout.shape != (length,):
            raise Error(f"{name} is {layout.shape}, not {length} values, one for each channel")
        if layout.type != type_ and (layout.type in REALS or "int" in layout.type):
            raise self.copy(name, type_)
        return self.array(name, (type_,), dense=True)

    def result(self, type_: str, shape: Shape, strides: Shape | None = None) -> Layout:
        out = self.layouts.get("out")
        if out and (out.type, out.shape) != (type_, shape):
            raise Error(f"out is {out.shape} of {out.type}, and the result {shape} of {type_}")
        if out and out.is_broadcast:
            raise Error("out is broadcast, so its elements share memory")
        return out if out and out.is_regular else Layout(type_, shape, strides)
