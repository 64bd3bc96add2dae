"""anydnn through ctypes. The tool's own code reads the batch files and creates the primitives."""

import ctypes
import json
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from itertools import groupby
from pathlib import Path
from typing import Any

Run = Callable[[int], object]  # queues the work once, on the set of inputs with this number
Measurement = dict[str, Any]  # as `anydnn bench --format=json` prints it, with its "index" added
Arguments = ctypes.Array["Argument"]

INPUT_SETS = 4
CPU, GPU = 1, 2
IN_ORDER = 1
ARG_SRC, ARG_DST = 1, 17
ALLOCATE = -1
TYPES = {"f16": 1, "bf16": 2, "f32": 3, "s32": 4, "s8": 5, "u8": 6, "f8_e5m2": 9, "f8_e4m3": 10}
QUERY_NAME, QUERY_DRIVER_VERSION = 1, 3


class Failure(Exception):
    """A case that cannot be measured."""


class Argument(ctypes.Structure):
    _fields_ = (("arg", c_int), ("memory", c_void_p))


def pack(names: Sequence[int], memories: Sequence[c_void_p]) -> Arguments:
    return (Argument * len(names))(*map(Argument, names, memories))


class Library:
    """One engine. Handles live until the process ends."""

    def __init__(self, build: Path, device: str) -> None:
        self.build = build
        self.api = ctypes.CDLL(str(build / "libanydnn.so"))
        self.api.anydnn_last_error.restype = c_char_p
        self.bridge = ctypes.CDLL(str(build / "libanydnn_bridge.so"))
        self.bridge.bridge_last_error.restype = self.bridge.bridge_json.restype = c_char_p
        self.bridge.bridge_open.restype = c_void_p
        self.bridge.bridge_primitive.restype = self.bridge.bridge_layout.restype = c_void_p
        self.bridge.bridge_host_seconds.restype = c_double
        self.engine = self.create("dnnl_engine", CPU if device == "cpu" else GPU, c_size_t(0))
        self.stream = self.create("dnnl_stream", self.engine, IN_ORDER)
        self.measurements = c_void_p()

    def call(self, function: str, *arguments: object) -> None:
        if getattr(self.api, function)(*arguments):
            raise Failure(self.api.anydnn_last_error().decode())

    def create(self, what: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self.call(f"{what}_create", byref(handle), *arguments)
        return handle

    def fact(self, query: int) -> str:
        text = c_char_p()
        self.call("anydnn_engine_query", self.engine, query, byref(text))
        return (text.value or b"").decode()

    def use_cuda_stream(self, handle: int) -> None:
        self.stream = self.create("anydnn_cuda_stream", self.engine, c_void_p(handle))

    def wait(self) -> None:
        self.call("dnnl_stream_wait", self.stream)

    def compile(
        self, options: Sequence[str], files: Sequence[Path]
    ) -> list[list[list[Measurement]]]:
        """Creates all primitives. Returns the measurements of each problem of each file."""
        words = [word for file in files for word in ("--reset", f"--batch={file}")] + [*options]
        array = (c_char_p * len(words))(*(word.encode() for word in words))
        self.measurements = c_void_p(self.bridge.bridge_open(self.engine, len(words), array))
        if not self.measurements:
            raise Failure(self.bridge.bridge_last_error().decode())
        listed = json.loads(self.bridge.bridge_json(self.measurements))["trials"]
        measurements = [measurement | {"index": index} for index, measurement in enumerate(listed)]
        problems: list[list[list[Measurement]]] = [[] for _ in files]
        for (origin, *_), same in groupby(
            measurements,
            lambda measurement: (
                measurement["origin"],
                measurement["setup"],
                measurement["descriptor"],
            ),
        ):
            problems[origin // 2].append(list(same))
        return problems

    def primitive(self, measurement: Measurement) -> c_void_p:
        return c_void_p(self.bridge.bridge_primitive(self.measurements, measurement["index"]))

    def layout(self, measurement: Measurement, operand: int) -> c_void_p:
        return c_void_p(self.bridge.bridge_layout(self.measurements, measurement["index"], operand))

    def strided_layout(self, dims: Sequence[int], dtype: str, strides: Sequence[int]) -> c_void_p:
        layout, sizes = c_void_p(), c_int64 * 12
        described = len(dims), sizes(*dims), TYPES[dtype], sizes(*strides)
        self.call("dnnl_memory_desc_create_with_strides", byref(layout), *described)
        return layout

    def memory(self, layout: c_void_p, address: int) -> c_void_p:
        return self.create("dnnl_memory", layout, self.engine, c_void_p(address))

    def arguments(self, measurement: Measurement, memories: Sequence[c_void_p]) -> Arguments:
        return pack([operand["argument"] for operand in measurement["operands"]], memories)

    def execute(self, primitive: c_void_p, arguments: Arguments) -> None:
        self.call("dnnl_primitive_execute", primitive, self.stream, len(arguments), arguments)

    def reorder(self, old: c_void_p, source: int, new: c_void_p, destination: int) -> None:
        """Copies from the layout `old` at one address to the layout `new` at another."""
        ends = old, self.engine, new, self.engine
        described = self.create("dnnl_reorder_primitive_desc", *ends, None)
        memories = self.memory(old, source), self.memory(new, destination)
        self.execute(self.create("dnnl_primitive", described), pack([ARG_SRC, ARG_DST], memories))

    def host_microseconds(self, measurement: Measurement, arguments: Arguments) -> float:
        seconds: float = self.bridge.bridge_host_seconds(
            self.primitive(measurement), self.stream, len(arguments), arguments
        )
        if seconds < 0:
            raise Failure(self.bridge.bridge_last_error().decode())
        return seconds * 1e6
