"""Reads any library's array through DLPack."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

from ._layout import Layout
from ._library import Card, Error

DRIVERS = {1: None, 2: "cuda", 3: None, 10: "hip", 11: None}  # by device type; 3 and 11 are pinned
NO_SYNCHRONISATION = -1
DEFAULT_STREAMS = {"cuda": 1, "hip": 0}
VERSIONED_HEADER_BYTES = 32
KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
BOOL = 6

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


def card_of(array: Any) -> Card | None:
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"expected an array with DLPack, not {type(array).__name__}")
    kind, number = array.__dlpack_device__()
    if kind not in DRIVERS:
        raise Error(f"it is on DLPack's device type {int(kind)}, not the CPU, CUDA or ROCm")
    driver = DRIVERS[kind]
    return Card(driver, int(number)) if driver else None


def export(array: Any, stream: int | None) -> tuple[Layout, int, object]:
    """Gives the layout, the address, and a capsule that keeps the memory alive."""
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # an exporter from before DLPack 1.0
        capsule = array.__dlpack__(stream=stream)
    name = _capsule_name(capsule)
    header = VERSIONED_HEADER_BYTES if name == b"dltensor_versioned" else 0
    t = _DLTensor.from_address(_capsule_pointer(capsule, name) + header)
    if (t.code not in KINDS and t.code != BOOL) or t.lanes != 1:
        raise Error(f"anydnn has no type for {array.dtype}")
    type_ = "bool" if t.code == BOOL else f"{KINDS[t.code]}{t.bits}"
    strides = tuple(t.strides[: t.ndim]) if t.strides else None
    return Layout(type_, tuple(t.shape[: t.ndim]), strides), (t.data or 0) + t.byte_offset, capsule
