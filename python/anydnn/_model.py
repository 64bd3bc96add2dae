"""The model API of anydnn_model.h."""

import ctypes
import functools
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, c_float, c_int, c_int64, c_size_t, c_void_p, py_object
from dataclasses import dataclass

from ._library import Card, Error, Handle, api, check, create, engine

F32, U8, S8, S16, S32, S64, BOOL, F16, F64, BF16 = 1, 2, 3, 5, 6, 7, 9, 10, 11, 16
PRECISIONS = {"model": 0, "tf32": 1, "f16": 2, "bf16": 3}
OPSETS = {"": 24, "anydnn": 1}
DNNL_U8 = 6
OUT_OF_MEMORY, INVALID_ARGUMENTS = 1, 2

Attribute = int | float | str | Sequence[int]
Allocator = Callable[[int], int]  # gives the address of so many bytes
Port = tuple[str, int]  # a value's name and type


def _integers(values: Sequence[int]) -> "ctypes.Array[c_int64]":
    return (c_int64 * len(values))(*values)


def _set_attribute(node: Handle, name: str, value: Attribute) -> None:
    elements: object
    if isinstance(value, str):
        type_, dims, elements = U8, [len(value)], value.encode()
    elif isinstance(value, float):
        type_, dims, elements = F32, [], (c_float * 1)(value)
    elif isinstance(value, int):
        type_, dims, elements = S64, [], _integers([value])
    else:
        type_, dims, elements = S64, [len(value)], _integers(value)
    set_attribute = api.anydnn_node_set_attribute
    check(set_attribute(node, name.encode(), type_, len(dims), _integers(dims), elements))


def create_node(
    operator: str,
    inputs: Sequence[Port],
    outputs: Sequence[Port],
    attributes: Mapping[str, Attribute],
) -> Handle:
    """`operator` is "Add" or "domain.Name". Raises Error if the library cannot run the node."""
    domain, _, op_type = operator.rpartition(".")
    names = outputs[0][0].encode(), domain.encode(), op_type.encode()
    node = create("anydnn_node_create", "node", *names, OPSETS[domain])
    for name, type_ in inputs:
        check(api.anydnn_node_add_input(node, name.encode(), type_))
    for name, type_ in outputs:
        check(api.anydnn_node_add_output(node, name.encode(), type_))
    for name, value in attributes.items():
        _set_attribute(node, name, value)
    check(api.anydnn_node_check(node))
    return node


class _Tensor(ctypes.Structure):
    _fields_ = (("rank", c_int), ("dims", POINTER(c_int64)), ("memory", c_void_p))


_OutputCallback = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, POINTER(_Tensor))


def _memory(card: Card | None, size: int) -> Handle:
    dims = _integers([size])
    layout = create("dnnl_memory_desc_create_with_strides", "memory_desc", 1, dims, DNNL_U8, None)
    return create("dnnl_memory_create", "memory", layout, engine(card), None)


class Arguments:
    """The tensors of runs with one set of shapes: the inputs, and then the outputs.

    Each is given as its shape and its size in bytes. One thread at a time may use them.
    """

    def __init__(
        self, card: Card | None, tensors: Sequence[tuple[list[int], int]], input_count: int
    ) -> None:
        self.memories = memories = [_memory(card, size) for _, size in tensors]
        self.addresses = [0] * len(tensors)
        self.scratch = functools.cache(functools.partial(_memory, card))  # by its size
        self.inputs = (_Tensor * input_count)()
        for i, (shape, _) in enumerate(tensors[:input_count]):
            self.inputs[i] = _Tensor(len(shape), _integers(shape), memories[i])

        def get_output(_: object, index: int, pointer: "ctypes._Pointer[_Tensor]") -> int:
            output, index = pointer[0], input_count + index
            output.memory = memories[index].value
            return 0 if output.dims[: output.rank] == tensors[index][0] else INVALID_ARGUMENTS

        self.get_output = _OutputCallback(get_output)

    def point_at(self, addresses: list[int]) -> None:
        for memory, old, new in zip(self.memories, self.addresses, addresses, strict=True):
            if old != new and api.dnnl_memory_set_data_handle(memory, c_void_p(new)):
                self.addresses = [-1] * len(addresses)
                raise Error(api.anydnn_last_error().decode(errors="replace"))
        self.addresses = addresses


@dataclass
class _Run:
    arguments: Arguments
    allocate: Allocator
    error: BaseException | None = None


def _give_scratch(run: _Run, size: int, out: "ctypes._Pointer[c_void_p]") -> int:
    try:
        memory = run.arguments.scratch(size)
        check(api.dnnl_memory_set_data_handle(memory, c_void_p(run.allocate(size))))
    except BaseException as error:  # ctypes would print it and go on
        run.error = error
        return OUT_OF_MEMORY
    out[0] = memory.value
    return 0


_get_scratch = ctypes.CFUNCTYPE(c_int, py_object, c_size_t, POINTER(c_void_p))(_give_scratch)


class Model:
    def __init__(self, card: Card | None, precision: str) -> None:
        self._card = card
        self.handle = create("anydnn_model_create", "model", engine(card), PRECISIONS[precision])

    def add_input(self, name: str, type_: int) -> None:
        check(api.anydnn_model_add_input(self.handle, name.encode(), type_))

    def add_constant(self, name: str, type_: int, shape: Sequence[int], elements: object) -> None:
        described = name.encode(), type_, len(shape), _integers(shape)
        check(api.anydnn_model_add_constant(self.handle, *described, elements))

    def share_constant(
        self, name: str, type_: int, shape: Sequence[int], address: int, size: int
    ) -> None:
        """The elements are on the model's device, and must outlast the model."""
        memory = _memory(self._card, size)
        check(api.dnnl_memory_set_data_handle(memory, c_void_p(address)))
        tensor = ctypes.byref(_Tensor(len(shape), _integers(shape), memory))
        check(api.anydnn_model_share_constant(self.handle, name.encode(), type_, tensor))

    def add_node(self, node: Handle) -> None:
        check(api.anydnn_model_add_node(self.handle, node))

    def add_output(self, name: str) -> None:
        check(api.anydnn_model_add_output(self.handle, name.encode()))

    def precompile(self, arguments: Arguments) -> None:
        check(api.anydnn_model_precompile(self.handle, len(arguments.inputs), arguments.inputs))

    def run(self, stream: Handle, arguments: Arguments) -> None:
        inputs, get_output = arguments.inputs, arguments.get_output
        check(api.anydnn_model_run(self.handle, stream, len(inputs), inputs, get_output, None))


class BorrowingModel(Model):
    """One whose scratch memory comes from the caller's allocator."""

    def __init__(self, card: Card | None, precision: str) -> None:
        super().__init__(card, precision)
        self.kept: list[object] = []  # what owns the constants that it shares
        check(api.anydnn_model_set_scratch_callback(self.handle, _get_scratch))

    def run_with(self, allocate: Allocator, stream: Handle, arguments: Arguments) -> None:
        inputs, get_output, run = arguments.inputs, arguments.get_output, _Run(arguments, allocate)
        status = api.anydnn_model_run(
            self.handle, stream, len(inputs), inputs, get_output, py_object(run)
        )
        if run.error:
            raise run.error
        check(status)
