"""The C library: its errors, handles, engines and streams."""

import ctypes
import functools
import weakref
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import NamedTuple

from . import _nvrtc

CPU, GPU = 1, 2
QUERY_NAME, QUERY_DRIVER, QUERY_ARCHITECTURE = 1, 2, 4

api = ctypes.CDLL(str(Path(__file__).with_name("libanydnn.so")))
api.anydnn_last_error.restype = c_char_p
api.dnnl_primitive_desc_query_md.restype = c_void_p
api.dnnl_engine_get_count.restype = c_size_t


class Error(RuntimeError):
    """A request that anydnn refuses or cannot carry out."""


def check(status: int) -> None:
    if status:
        raise Error(api.anydnn_last_error().decode(errors="replace"))


class Handle(c_void_p):
    """An object of the library's, which goes when this does."""


def create(function: str, kind: str, *arguments: object) -> Handle:
    handle = Handle()
    check(getattr(api, function)(byref(handle), *arguments))
    destructor = getattr(api, f"{'anydnn' if kind in ('model', 'node') else 'dnnl'}_{kind}_destroy")
    destroy = weakref.finalize(handle, destructor, c_void_p(handle.value))
    destroy.atexit = False  # a driver may be gone by then
    return handle


class Device(NamedTuple):
    """What `anydnn info` says first about an engine."""

    name: str
    driver: str
    architecture: str


def _describe(kind: int, index: int) -> Device:
    engine = create("dnnl_engine_create", "engine", kind, c_size_t(index))

    def fact(query: int) -> str:
        text = c_char_p()
        check(api.anydnn_engine_query(engine, query, byref(text)))
        return (text.value or b"").decode(errors="replace")

    return Device(fact(QUERY_NAME), fact(QUERY_DRIVER), fact(QUERY_ARCHITECTURE))


def devices() -> list[Device]:
    """Lists the CPU, then the GPUs."""
    _nvrtc.preload()
    return [
        _describe(kind, i) for kind in (CPU, GPU) for i in range(api.dnnl_engine_get_count(kind))
    ]


class Card(NamedTuple):
    """A GPU as its driver numbers it."""

    driver: str  # "cuda" or "hip"
    number: int

    def __str__(self) -> str:
        return f"{self.driver}:{self.number}"


def _cuda_context(number: int) -> c_void_p:
    cuda = ctypes.CDLL("libcuda.so.1")
    device, context = c_int(), c_void_p()
    if status := (
        cuda.cuInit(0)
        or cuda.cuDeviceGet(byref(device), number)
        or cuda.cuDevicePrimaryCtxRetain(byref(context), device)
    ):
        raise Error(f"CUDA gives error {status} for the context of card {number}")
    return context


@functools.cache
def engine(card: Card | None) -> Handle:
    """The CPU's engine, or one on a card, whatever ANYDNN_DEVICES lists."""
    if card is None:
        return create("dnnl_engine_create", "engine", CPU, c_size_t(0))
    if card.driver == "hip":
        return create("anydnn_hip_engine_create", "engine", card.number)
    _nvrtc.preload()
    return create("anydnn_cuda_engine_create", "engine", _cuda_context(card.number))
