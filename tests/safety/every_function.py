"""Calls each function of the headers with one parameter after another null, negative, enormous or
of an unexpected kind. It must return, and a failure must come with a message.

Usage: every_function.py INCLUDE_FOLDER LIBRARY
"""

import ctypes
import os
import re
import sys
import unittest
from collections.abc import Callable, Iterator
from ctypes import byref, c_float, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

SUCCESS, INVALID_ARGUMENTS = 0, 2
F32, S32, ANY, AB, CPU, GPU, INFERENCE, RELU = 3, 4, 1, 3, 1, 2, 96, 0x20
GRAPH_ABS, STRIDED = 0, 2
ALLOCATE, RUN_TIME = c_void_p(-1), -(2**63)

# Nothing can tell that these are larger than the arrays that they count.
COUNT = re.compile(r"n|count|size|nargs|ndeps|nhandles|[MNK]|ld[abc]")
# These would change what the other calls do.
SETTINGS = re.compile(r"dnnl_set_(verbose|jit_dump|max_cpu_isa)|anydnn_disk_cache_clear")
MAY_LACK_HANDLE = re.compile(r".*_destroy|.*_get_(data_handle|mem_object).*")
HANDLE = re.compile(r"(any)?dnnl?_(engine|stream|memory|primitive|recording|kernel|source)_t")

headers, library = Path(sys.argv[1]), ctypes.CDLL(sys.argv[2])
library.anydnn_last_error.restype = ctypes.c_char_p


class Parameter(NamedTuple):
    type: str
    name: str


class Sample(NamedTuple):
    name: str
    make: Callable[[], Any]


def declarations() -> Iterator[tuple[str, str, list[Parameter]]]:
    for header in sorted(headers.rglob("*.h")):
        text = re.sub(r"^\s*(#|//).*", "", header.read_text(), flags=re.M)
        for result, name, listed in re.findall(r"DNNL_API([^(;]*?)(\w+)\(([^)]*)\)", text):
            words = [re.sub(r"\bconst[_ ]", "", word).strip() for word in listed.split(",")]
            found = [re.fullmatch(r"(.*?)(\w+)(\[\w*\])?", w, re.S) for w in words if w != "void"]
            parameters = [Parameter(m[1].strip() + ("*" if m[3] else ""), m[2]) for m in found if m]
            yield result.strip(), name, parameters


def made(function: str, *arguments: Any) -> c_void_p:
    handle = c_void_p()
    if getattr(library, function)(byref(handle), *arguments) != SUCCESS:
        raise RuntimeError(library.anydnn_last_error())
    return handle


def dims(*lengths: int) -> Any:
    return (c_int64 * 64)(*lengths, *[lengths[-1]] * (64 - len(lengths)))


def matrix(rows: int = 2, tag: int = AB) -> c_void_p:
    return made("dnnl_memory_desc_create_with_tag", 2, dims(rows, 2), F32, tag)


def image() -> c_void_p:
    return made("dnnl_memory_desc_create_with_strides", 4, dims(2), F32, None)


def scalar() -> c_void_p:
    return made("dnnl_memory_desc_create_host_scalar", F32)


def sparse() -> c_void_p:
    return made("dnnl_memory_desc_create_with_csr_encoding", 2, dims(2), F32, c_int64(1), S32, S32)


def engine(kind: int = CPU) -> c_void_p:
    return made("dnnl_engine_create", kind, c_int64(0))


def memory(desc: c_void_p, handle: c_void_p | None = ALLOCATE) -> c_void_p:
    return made("dnnl_memory_create", desc, engine(), handle)


def relu() -> c_void_p:
    settings = INFERENCE, RELU, matrix(), matrix(), c_float(), c_float(), None
    return made("dnnl_eltwise_forward_primitive_desc_create", engine(), *settings)


def logical_tensor(number: int = 0) -> Any:
    tensor = (c_int64 * 32)()
    library.dnnl_graph_logical_tensor_init_with_dims(
        tensor, c_int64(number), F32, 2, dims(2), STRIDED, 0
    )
    return tensor


def graph_op() -> c_void_p:
    op = made("dnnl_graph_op_create", c_int64(0), GRAPH_ABS, b"abs")
    library.dnnl_graph_op_add_input(op, logical_tensor(0))
    library.dnnl_graph_op_add_output(op, logical_tensor(1))
    return op


def graph() -> c_void_p:
    handle = made("dnnl_graph_graph_create", CPU)
    library.dnnl_graph_add_op(handle, graph_op())
    library.dnnl_graph_graph_finalize(handle)
    library.dnnl_graph_graph_filter(handle, 1)
    return handle


def partition() -> c_void_p:
    return made("dnnl_graph_partition_create_with_op", graph_op(), CPU)


def compiled_partition(is_compiled: bool = True) -> c_void_p:
    source, tensors = partition(), [logical_tensor(0), logical_tensor(1)]
    handle = made("dnnl_graph_compiled_partition_create", source)
    ports = [x for t in tensors for x in (c_int64(1), byref(c_void_p(ctypes.addressof(t))))]
    if is_compiled and library.dnnl_graph_partition_compile(source, handle, *ports, engine()):
        raise RuntimeError(library.anydnn_last_error())
    return handle


def brgemm(is_generated: bool = True) -> c_void_p:
    handle = made("dnnl_brgemm_create", *[c_int64(2)] * 7, F32, F32, F32)
    if is_generated:
        library.dnnl_brgemm_finalize(handle)
        library.dnnl_brgemm_generate(handle)
    return handle


def transform() -> c_void_p:
    two = c_int64(2)
    handle = made("dnnl_transform_create", two, two, 1, two, c_int64(16), F32, F32)
    library.dnnl_transform_generate(handle)
    return handle


def numbers(kind: Any, *values: float) -> list[Sample]:
    return [Sample(str(value), lambda value=value: kind(value)) for value in values]


OBJECTS = {
    "dnnl_engine_t": [Sample("the CPU", engine)],
    "dnnl_stream_t": [Sample("a stream", lambda: made("dnnl_stream_create", engine(), 1))],
    "dnnl_memory_desc_t": [
        Sample("a matrix", matrix),
        Sample("an image", image),
        Sample("empty", lambda: matrix(0)),
        Sample("enormous", lambda: matrix(2**58)),
        Sample("any", lambda: matrix(tag=ANY)),
        Sample("run-time", lambda: matrix(RUN_TIME)),
        Sample("zero", lambda: made("dnnl_memory_desc_create_with_tag", 0, None, 0, 0)),
        Sample("a host scalar", scalar),
        Sample("sparse", sparse),
    ],
    "dnnl_memory_t": [
        Sample("a matrix", lambda: memory(matrix())),
        Sample("without a buffer", lambda: memory(matrix(), None)),
        Sample("sparse", lambda: memory(sparse())),
        Sample("a host scalar", lambda: made("dnnl_memory_create_host_scalar", scalar(), dims(0))),
    ],
    "dnnl_primitive_attr_t": [Sample("the defaults", lambda: made("dnnl_primitive_attr_create"))],
    "dnnl_post_ops_t": [Sample("none", lambda: made("dnnl_post_ops_create"))],
    "dnnl_primitive_desc_t": [Sample("relu", relu)],
    "dnnl_primitive_t": [Sample("relu", lambda: made("dnnl_primitive_create", relu()))],
    "anydnn_source_t": [Sample("empty", lambda: made("anydnn_source_create", 1, b""))],
    "anydnn_expression_t": [Sample("empty", lambda: made("anydnn_expression_create"))],
    "anydnn_node_t": [Sample("Relu", lambda: made("anydnn_node_create", b"", b"", b"Relu", 20))],
    "anydnn_model_t": [Sample("empty", lambda: made("anydnn_model_create", engine(), 0))],
    "dnnl_graph_allocator_t": [
        Sample("the default", lambda: made("dnnl_graph_allocator_create", None, None))
    ],
    "dnnl_graph_tensor_t": [
        Sample(
            "a matrix",
            lambda: made("dnnl_graph_tensor_create", logical_tensor(), engine(), ALLOCATE),
        )
    ],
    "dnnl_graph_op_t": [Sample("Abs", graph_op)],
    "dnnl_graph_graph_t": [
        Sample("partitioned", graph),
        Sample("empty", lambda: made("dnnl_graph_graph_create", CPU)),
    ],
    "dnnl_graph_partition_t": [Sample("Abs", partition)],
    "dnnl_graph_compiled_partition_t": [
        Sample("Abs", compiled_partition),
        Sample("not compiled", lambda: compiled_partition(False)),
    ],
    "dnnl_ukernel_attr_params_t": [
        Sample("empty", lambda: made("dnnl_ukernel_attr_params_create"))
    ],
    "dnnl_brgemm_t": [Sample("ready", brgemm), Sample("new", lambda: brgemm(False))],
    "dnnl_transform_t": [Sample("ready", transform)],
    "anydnn_kernel_t": [],
    "anydnn_recording_t": [],
    "dnnl_dims_t": [Sample(str(n), lambda n=n: dims(n)) for n in (2, 0, -1, 2**62, 2**63 - 1)],
}
NULL = Sample("null", lambda: None)


def samples(p: Parameter) -> list[Sample]:
    """The first is the usual one."""
    if p.type in OBJECTS:
        return [*OBJECTS[p.type], NULL]
    if p.type.endswith(("_f", "_callback_t")):
        return [NULL]
    if p.type.startswith(("cl_", "struct")) and not p.type.endswith("**"):
        return [NULL]
    if p.type.endswith("*"):
        return [Sample("zeros", lambda: ctypes.create_string_buffer(4096)), NULL]
    if p.type == "float":
        return numbers(c_float, 1, -1, float("nan"), float("inf"))
    if p.type == "char":
        return numbers(c_int, ord("F" if p.name == "offsetc" else "N"), 0)
    if p.type == "size_t":
        return numbers(c_int64, 1, 0) if p.name == "size" else numbers(c_int64, 0, -1)
    bits, kind = (64, c_int64) if p.type in ("dnnl_dim_t", "int64_t") else (32, c_int)
    usual = {"dnnl_data_type_t": F32, "dnnl_prop_kind_t": INFERENCE, "dnnl_alg_kind_t": RELU}
    enormous = [] if COUNT.fullmatch(p.name) else [2 ** (bits - 1) - 1]
    return numbers(kind, usual.get(p.type, 1), 2, 0, -1, -(2 ** (bits - 1)), *enormous)


def check_call(result: str, name: str, parameters: list[Parameter], chosen: list[Sample]) -> str:
    arguments = [sample.make() for sample in chosen]
    library.dnnl_set_primitive_cache_capacity(-7)
    stale = library.anydnn_last_error()
    status = getattr(library, name)(*arguments)
    if result != "dnnl_status_t":
        return ""
    if status != SUCCESS and library.anydnn_last_error() == stale:
        return f"status {status} has no message"
    lacks_handle = any(
        s is NULL and HANDLE.fullmatch(p.type) for p, s in zip(parameters, chosen, strict=True)
    )
    lacks_result = "_create" in name and chosen[0] is NULL
    if lacks_result or (lacks_handle and not MAY_LACK_HANDLE.fullmatch(name)):
        return "" if status == INVALID_ARGUMENTS else f"the status is {status}"
    return ""


def try_function(result: str, name: str, parameters: list[Parameter], report: int) -> None:
    """Reports each call before it is made, and ends at the first that goes wrong."""
    options = [samples(p) for p in parameters]
    usual = [o[0] for o in options]
    calls = [[*usual[:i], s, *usual[i + 1 :]] for i, o in enumerate(options) for s in o]
    for chosen in [*calls, [NULL if o[-1] is NULL else o[0] for o in options]]:
        call = ", ".join(f"{p.name}: {s.name}" for p, s in zip(parameters, chosen, strict=True))
        os.write(report, f"\n{name}({call})".encode())
        if error := check_call(result, name, parameters, chosen):
            os.write(report, f": {error}".encode())
            os._exit(1)


class EveryFunction(unittest.TestCase):
    def test_bad_parameters_are_survived_and_explained(self) -> None:
        functions = [f for f in declarations() if not SETTINGS.fullmatch(f[1])]
        self.assertGreater(len(functions), 200)
        failures = []
        for function in functions:
            reading, writing = os.pipe()
            if (child := os.fork()) == 0:
                try:
                    try_function(*function, writing)
                except Exception as error:
                    os.write(writing, f": {error!r}".encode())
                    os._exit(1)
                os._exit(0)
            os.close(writing)
            with open(reading) as report:
                last_call = report.read().rpartition("\n")[2]
            if ending := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                failures.append(f"{last_call}: signal {-ending}" if ending < 0 else last_call)
        self.assertFalse(failures, "\n" + "\n".join(failures))


if __name__ == "__main__":
    os.environ["ANYDNN_DEVICES"] = "none"
    unittest.main(argv=sys.argv[:1])
