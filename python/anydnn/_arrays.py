"""Other libraries' arrays: reading them through DLPack, making results, and finding the stream."""

import ctypes
import sys
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any, NamedTuple

from ._library import Card, Error

Shape = tuple[int, ...]

DRIVERS = {1: None, 2: "cuda", 3: None, 10: "hip", 11: None}  # by device type; 3 and 11 are pinned
NO_SYNCHRONISATION = -1
DEFAULT_STREAMS = {"cuda": 1, "hip": 0}  # as DLPack numbers them
VERSIONED_HEADER_BYTES = 32
F16, BF16, F32, S32, F64 = 1, 2, 3, 4, 7
TYPES = {(2, 16): F16, (4, 16): BF16, (2, 32): F32, (0, 32): S32, (2, 64): F64}  # by code and bits

_capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Layout(NamedTuple):
    type: int
    shape: Shape
    strides: Shape | None  # None is row-major


class Tensor(NamedTuple):
    layout: Layout
    address: int
    capsule: object  # keeps the memory alive

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    def with_rank(self, rank: int) -> "Tensor":
        """Puts axes of size 1 in front, as broadcasting does."""
        type_, shape, strides = self.layout
        ones = (1,) * (rank - len(shape))
        return self._replace(layout=Layout(type_, ones + shape, strides and ones + strides))

    def in_groups(self, groups: int) -> "Tensor":
        """Splits the first axis in two."""
        type_, shape, strides = self.layout
        if groups < 1 or shape[0] % groups:
            raise Error(f"{groups} groups do not divide {shape[0]} output channels")
        size = shape[0] // groups
        strides = strides and (strides[0] * size, *strides)
        return self._replace(layout=Layout(type_, (groups, size, *shape[1:]), strides))


def _library_of(array: object) -> str | None:
    for name, class_name in ("torch", "Tensor"), ("numpy", "ndarray"), ("cupy", "ndarray"):
        if isinstance(array, getattr(sys.modules.get(name), class_name, ())):
            return name
    return None


def _card_of(array: Any) -> Card | None:
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"expected an array with DLPack, not {type(array).__name__}")
    kind, number = array.__dlpack_device__()
    if kind not in DRIVERS:
        raise Error(f"an array is on DLPack's device type {int(kind)}, not the CPU, CUDA or ROCm")
    driver = DRIVERS[kind]
    return Card(driver, int(number)) if driver else None


class Place:
    """Where a call runs: on the device and the current stream of its first array."""

    def __init__(self, first: Any) -> None:
        self.first = first
        self.card = _card_of(first)
        self.library = _library_of(first)
        self.native_stream = 0
        self.is_capturing = False
        if self.card is not None and self.library == "torch":
            # PyTorch and CuPy keep CUDA's names on ROCm.
            cuda = sys.modules["torch"].cuda
            self.native_stream = cuda.current_stream(self.card.number).cuda_stream
            self.is_capturing = bool(self.native_stream) and cuda.is_current_stream_capturing()
        elif self.library == "cupy":
            with first.device:
                current = sys.modules["cupy"].cuda.get_current_stream()
                self.native_stream = current.ptr
                self.is_capturing = bool(current.ptr) and current.is_capturing()

    def _export(self, array: Any) -> object:
        stream = None
        if self.card is not None:
            is_ordered = self.library and _library_of(array) == self.library
            ours = self.native_stream or DEFAULT_STREAMS[self.card.driver]
            stream = NO_SYNCHRONISATION if is_ordered else ours
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # an exporter from before DLPack 1.0
            return array.__dlpack__(stream=stream)

    def read(self, array: Any) -> Tensor:
        if (card := _card_of(array)) != self.card:
            raise Error(f"the arrays are on {self.card or 'the CPU'} and on {card or 'the CPU'}")
        capsule = self._export(array)
        name = _capsule_name(capsule)
        header = VERSIONED_HEADER_BYTES if name == b"dltensor_versioned" else 0
        t = _DLTensor.from_address(_capsule_pointer(capsule, name) + header)
        if (t.code, t.bits) not in TYPES or t.lanes != 1:
            raise Error(f"an array of {array.dtype} is not of f16, bf16, f32, f64 or s32")
        if t.ndim == 0:
            raise Error("an array has no axes")
        strides = tuple(t.strides[: t.ndim]) if t.strides else None
        layout = Layout(TYPES[t.code, t.bits], tuple(t.shape[: t.ndim]), strides)
        return Tensor(layout, (t.data or 0) + t.byte_offset, capsule)

    def empty(self, shape: Shape) -> Any:
        """A row-major array of the first one's library and type."""
        first = self.first
        if self.library == "torch":
            return first.new_empty(shape)
        if self.library == "numpy":
            return sys.modules["numpy"].empty(shape, first.dtype)
        if self.library == "cupy":
            with first.device:
                return sys.modules["cupy"].empty(shape, first.dtype)
        return first.__array_namespace__().empty(shape, dtype=first.dtype, device=first.device)

    def empty_channels_last(self, shape: Shape) -> Any:
        if not self.library:  # whose arrays may have no views
            return self.empty(shape)
        array = self.empty((shape[0], *shape[2:], shape[1]))
        return sys.modules[self.library].moveaxis(array, -1, 1)
