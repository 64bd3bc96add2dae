"""Creating primitives once for each problem, and executing them."""

import ctypes
import functools
import threading
from collections.abc import Hashable
from ctypes import c_float, c_int, c_int64, c_void_p
from typing import NamedTuple

from ._arrays import Layout, Place, Shape, Tensor
from ._library import Card, Error, Handle, api, check, create, engine
from ._streams import stream

KEPT_PRIMITIVES = 1024
QUERY_ARGUMENT = 255

# Each is an algorithm with its alpha and beta.
ACTIVATIONS = {
    "relu": (0x20, 0, 0),
    "tanh": (0x21, 0, 0),
    "sigmoid": (0x29, 0, 0),
    "gelu_tanh": (0x2B, 0, 0),
    "silu": (0x2C, 1, 0),
    "gelu": (0x31, 0, 0),
    "hardswish": (0x34, 1 / 6, 1 / 2),
}


class Size(NamedTuple):
    """A parameter of the type dnnl_dim_t."""

    value: int


class _Argument(ctypes.Structure):
    _fields_ = (("name", c_int), ("memory", c_void_p))


def _sizes(values: Shape) -> object:
    if any(abs(value) >> 63 for value in values):
        raise Error(f"{values} does not fit in 64 bits")
    return (c_int64 * len(values))(*values)


def _for_c(parameter: object) -> object:
    match parameter:
        case Layout(type_, shape, strides):
            function = "dnnl_memory_desc_create_with_strides"
            return create(
                function,
                "memory_desc",
                len(shape),
                _sizes(shape),
                type_,
                strides and _sizes(strides),
            )
        case Size(value):
            return c_int64(value)
        case tuple():
            return _sizes(parameter)
        case float():
            return c_float(parameter)
    return parameter


def _attributes(activation: str | None) -> Handle | None:
    if activation is None:
        return None
    if activation not in ACTIVATIONS:
        raise Error(f"unknown activation {activation!r}: choose from {', '.join(ACTIVATIONS)}")
    algorithm, alpha, beta = ACTIVATIONS[activation]
    post_ops = create("dnnl_post_ops_create", "post_ops")
    check(api.dnnl_post_ops_append_eltwise(post_ops, algorithm, c_float(alpha), c_float(beta)))
    attributes = create("dnnl_primitive_attr_create", "primitive_attr")
    check(api.dnnl_primitive_attr_set_post_ops(attributes, post_ops))
    return attributes


def _memory(description: Handle, device: Handle, name: int, layout: Layout) -> Handle:
    # A norm's vectors are not among its parameters, so the library has not seen their layouts.
    given = _for_c(layout)
    expected = c_void_p(api.dnnl_primitive_desc_query_md(description, QUERY_ARGUMENT, name))
    if not api.dnnl_memory_desc_equal(given, expected):
        raise Error(
            f"a vector of {layout.shape} must be contiguous, have one value for each channel, "
            "and be f32, unless a layer or RMS norm's vectors share another type"
        )
    return create("dnnl_memory_create", "memory", given, device, None)


class _Primitive:
    """A primitive with a memory object for each argument, which every call points anew."""

    def __init__(
        self,
        card: Card | None,
        function: str,
        parameters: tuple[Hashable, ...],
        activation: str | None,
        layouts: tuple[tuple[int, Layout], ...],
    ) -> None:
        device = engine(card)
        description = create(
            function, "primitive_desc", device, *map(_for_c, parameters), _attributes(activation)
        )
        self.memories = [_memory(description, device, *argument) for argument in layouts]
        self.handle = create("dnnl_primitive_create", "primitive", description)
        names = (name for name, _ in layouts)
        self.arguments = (_Argument * len(layouts))(*map(_Argument, names, self.memories))
        self.lock = threading.Lock()


_find_primitive = functools.lru_cache(KEPT_PRIMITIVES)(_Primitive)
# A graph uses their kernels and scratch memory, and nothing tells when it is gone.
_captured: set[_Primitive] = set()


def execute(
    place: Place,
    function: str,
    parameters: tuple[Hashable, ...],
    arguments: dict[int, Tensor | None],
    activation: str | None = None,
) -> None:
    """`parameters` are those of the C function between its engine and its attributes."""
    given = {name: tensor for name, tensor in arguments.items() if tensor}
    layouts = tuple((name, tensor.layout) for name, tensor in given.items())
    primitive = _find_primitive(place.card, function, parameters, activation, layouts)
    if place.is_capturing:
        _captured.add(primitive)
    queue = stream(place.card, place.native_stream)
    with primitive.lock:
        for memory, tensor in zip(primitive.memories, given.values(), strict=True):
            check(api.dnnl_memory_set_data_handle(memory, c_void_p(tensor.address)))
        check(api.dnnl_primitive_execute(primitive.handle, queue, len(given), primitive.arguments))
    # A library with no current stream cannot order its later work after ours.
    if place.card is not None and not place.library:
        check(api.dnnl_stream_wait(queue))
