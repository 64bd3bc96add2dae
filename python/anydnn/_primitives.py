"""Creating primitives, and executing them."""

import ctypes
from collections.abc import Sequence
from ctypes import c_float, c_int, c_int64, c_void_p
from typing import NamedTuple

from ._layout import Layout, Shape
from ._library import Card, Error, Handle, api, check, create, engine

TYPES = {
    "float16": 1,
    "bfloat16": 2,
    "float32": 3,
    "int32": 4,
    "int8": 5,
    "uint8": 6,
    "float64": 7,
    "uint4": 12,
}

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

SRC, KEYS, VALUES, MASK, KEY_LENGTHS, DST, WEIGHTS, BIAS = 1, 2, 3, 14, 15, 17, 33, 41
MEAN, VARIANCE, SCALE, SHIFT = 49, 50, 51, 52
INFERENCE = 96

_set_address = api["dnnl_memory_set_data_handle"]
_set_address.argtypes = c_void_p, c_void_p


class Size(NamedTuple):
    """A parameter of the type dnnl_dim_t."""

    value: int


class _Argument(ctypes.Structure):
    _fields_ = (("name", c_int), ("memory", c_void_p))


def sizes(values: Shape) -> object:
    if any(abs(value) >> 63 for value in values):
        raise Error(f"{values} does not fit in 64 bits")
    return (c_int64 * len(values))(*values)


def _for_c(parameter: object) -> object:
    match parameter:
        case Layout():
            type_, shape, strides = parameter.simplified()
            described = len(shape), sizes(shape), TYPES[type_], strides and sizes(strides)
            return create("dnnl_memory_desc_create_with_strides", "memory_desc", *described)
        case Size(value):
            return c_int64(value)
        case tuple():
            return sizes(parameter)
        case float():
            return c_float(parameter)
    return parameter


def attributes(activation: str | None) -> Handle:
    handle = create("dnnl_primitive_attr_create", "primitive_attr")
    if activation is None:
        return handle
    if activation not in ACTIVATIONS:
        raise Error(f"unknown activation {activation!r}: choose from {', '.join(ACTIVATIONS)}")
    algorithm, alpha, beta = ACTIVATIONS[activation]
    post_ops = create("dnnl_post_ops_create", "post_ops")
    check(api.dnnl_post_ops_append_eltwise(post_ops, algorithm, c_float(alpha), c_float(beta)))
    check(api.dnnl_primitive_attr_set_post_ops(handle, post_ops))
    return handle


class Primitive:
    """A primitive with a memory object for each argument, for one thread."""

    def __init__(
        self,
        card: Card | None,
        function: str,
        parameters: Sequence[object],
        layouts: dict[int, Layout | None],
        attributes: Handle | None = None,
    ) -> None:
        """`parameters` are those of the C function between its engine and its attributes."""
        device = engine(card)
        description = create(
            function, "primitive_desc", device, *map(_for_c, parameters), attributes
        )
        given = {name: layout for name, layout in layouts.items() if layout}
        self.handle = create("dnnl_primitive_create", "primitive", description)
        self.memories = [
            create("dnnl_memory_create", "memory", _for_c(layout), device, None)
            for layout in given.values()
        ]
        self.arguments = (_Argument * len(given))(*map(_Argument, given, self.memories))
        self.addresses = [0] * len(given)

    def __call__(self, stream: Handle, addresses: list[int]) -> None:
        current = self.addresses
        for index, address in enumerate(addresses):
            if address != current[index]:
                check(_set_address(self.memories[index], address))
                current[index] = address
        check(api.dnnl_primitive_execute(self.handle, stream, len(current), self.arguments))
