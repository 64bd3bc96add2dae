"""What differs between array libraries: reading an array, making one, and the current stream."""

import functools
import math
import sys
from ctypes import c_size_t
from typing import Any

from . import _dlpack
from ._layout import Layout, Shape
from ._library import Card, Error
from ._streams import torch_card, torch_stream

# A signature is cheap to make, and tells all about an array but its address.
Signature = Any
Reading = tuple[Signature, int, object]  # then the address, and what keeps the memory alive

OBJECT_HEADER_BYTES = object.__basicsize__


class Library:
    """Any that has DLPack and the array API, such as JAX."""

    # Whether its arrays can be written, and its later work is ordered after ours.
    is_known = False

    def namespace(self, array: Any) -> Any:
        if not hasattr(array, "__array_namespace__"):
            raise Error(f"a {type(array).__name__} has no array API to make another with")
        return array.__array_namespace__()

    def card(self, array: Any) -> Card | None:
        return _dlpack.card_of(array)

    def stream(self, array: Any, card: Card) -> tuple[int, bool]:
        """The current stream, and whether it is being captured."""
        return 0, False

    def read(self, array: Any, wanted_on: int | None) -> Reading:
        """`wanted_on` is DLPack's number for a stream that must wait for the array."""
        card = self.card(array)
        stream = _dlpack.NO_SYNCHRONISATION if wanted_on is None else wanted_on
        layout, address, capsule = _dlpack.export(array, stream if card else None)
        return (card, layout), address, capsule

    def layout(self, array: Any, signature: Signature) -> Layout:
        layout: Layout = signature[1]
        return layout

    def empty(self, like: Any, shape: Shape) -> Any:
        return self.namespace(like).empty(shape, dtype=like.dtype, device=like.device)

    def convert(self, array: Any, type_: str | None) -> Any:
        """A row-major copy, of the same type unless one is given."""
        xp = self.namespace(array)
        return xp.astype(array, getattr(xp, type_) if type_ else array.dtype, copy=True)

    def additive(self, mask: Any) -> Any:
        return self.convert(self.namespace(mask).where(mask, 0.0, -math.inf), "float32")

    def will_write(self, array: Any) -> None:
        if not self.is_known:
            raise Error(f"a {type(array).__name__} cannot be written")


class NumPy(Library):
    is_known = True

    def __init__(self) -> None:
        self.numpy = sys.modules["numpy"]

    def namespace(self, array: Any) -> Any:
        return self.numpy

    def card(self, array: Any) -> None:
        return None

    def read(self, array: Any, wanted_on: int | None) -> Reading:
        # NumPy's ABI puts the address right after the header. Its Python API takes 5 times as long.
        address = c_size_t.from_address(id(array) + OBJECT_HEADER_BYTES).value
        return (array.dtype, array.shape, array.strides, address % array.itemsize), address, None

    def layout(self, array: Any, signature: Signature) -> Layout:
        dtype, shape, strides, misalignment = signature
        is_plain = dtype.isnative and not misalignment
        # What strides cannot describe is given as negative ones, and so is copied.
        steps = [
            s // dtype.itemsize if is_plain and s % dtype.itemsize == 0 else -1 for s in strides
        ]
        if not is_plain and array.size == 1:
            raise Error("it is misaligned, or has the other byte order")
        return Layout(dtype.name, shape, tuple(steps))

    def empty(self, like: Any, shape: Shape) -> Any:
        return self.numpy.empty(shape, like.dtype)

    def convert(self, array: Any, type_: str | None) -> Any:
        return self.numpy.array(array, type_ or array.dtype.newbyteorder("="), order="C")

    def will_write(self, array: Any) -> None:
        if not array.flags.writeable:
            raise Error("it is read-only")


class CuPy(Library):
    is_known = True

    def namespace(self, array: Any) -> Any:
        return sys.modules["cupy"]

    def stream(self, array: Any, card: Card) -> tuple[int, bool]:
        with array.device:
            current = self.namespace(array).cuda.get_current_stream()
            return current.ptr, bool(current.ptr) and current.is_capturing()

    def empty(self, like: Any, shape: Shape) -> Any:
        with like.device:
            return self.namespace(like).empty(shape, like.dtype)

    def convert(self, array: Any, type_: str | None) -> Any:
        with array.device:
            return array.astype(type_ or array.dtype, order="C")

    def additive(self, mask: Any) -> Any:
        with mask.device:
            return super().additive(mask)


class PyTorch(Library):
    is_known = True

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

    def namespace(self, array: Any) -> Any:
        return self.torch

    def card(self, array: Any) -> Card | None:
        return None if array.is_cpu else torch_card(array.device)

    def stream(self, array: Any, card: Card) -> tuple[int, bool]:
        return torch_stream(card.number)

    def read(self, array: Any, wanted_on: int | None) -> Reading:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise Error("it requires gradients: detach it, or use torch.compile")
        if array.is_neg():
            raise Error("it is a negated view: call resolve_neg()")
        if wanted_on is not None and not array.is_cpu:
            with self.torch.cuda.device(array.device):
                _dlpack.export(array.detach(), wanted_on)
        signature = array.dtype, array.shape, array.stride(), array.device
        return signature, array.data_ptr(), None

    def layout(self, array: Any, signature: Signature) -> Layout:
        return Layout(str(array.dtype).removeprefix("torch."), tuple(array.shape), array.stride())

    def empty(self, like: Any, shape: Shape) -> Any:
        return like.new_empty(shape)

    def convert(self, array: Any, type_: str | None) -> Any:
        dtype = getattr(self.torch, type_) if type_ else array.dtype
        return array.to(dtype, memory_format=self.torch.contiguous_format, copy=True)

    def will_write(self, array: Any) -> None:
        self.torch.autograd.graph.increment_version(array)


KNOWN = ("numpy", "ndarray", NumPy), ("torch", "Tensor", PyTorch), ("cupy", "ndarray", CuPy)


@functools.cache
def _instance(kind: type[Library]) -> Library:
    return kind()


@functools.cache
def library_of(array_type: type) -> Library:
    for module, name, kind in KNOWN:
        if issubclass(array_type, getattr(sys.modules.get(module), name, ())):
            return _instance(kind)
    return _instance(Library)
