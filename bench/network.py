"""An example's network in its shared library, and the suites that time one."""

import ctypes
import json
import math
from ctypes import c_bool, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import NamedTuple

import numpy as np
from library import Failure, Library

Weights = dict[str, np.ndarray]


class NetworkSuite(NamedTuple):
    model: str  # names the shared library, the module with the peers, and that with our side
    batch: int
    layers: str  # a suite of its primitives, by which their kernels are compiled in parallel


NETWORKS = {
    "resnet50_64": NetworkSuite("resnet50", 64, "layers64"),
    "resnet50_1": NetworkSuite("resnet50", 1, "layers1"),
    "bert_32": NetworkSuite("bert", 32, "encoder32"),
    "bert_1": NetworkSuite("bert", 1, "encoder1"),
}


def network_type(device: str) -> str:
    return "f32" if device == "cpu" else "f16"


def draw(random: np.random.Generator, dims: tuple[int, ...], variance: float) -> np.ndarray:
    return (random.random(dims, np.float32) - 0.5) * math.sqrt(12 * variance)


def save_safetensors(weights: Weights, path: Path) -> None:
    header, offset = {}, 0
    for name, values in weights.items():
        span = offset, offset + values.nbytes
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": span}
        offset = span[1]
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(values.data for values in weights.values())


class SharedNetwork:
    def __init__(self, library: Library, model: str, *arguments: object) -> None:
        """`arguments` are those of the model's create function, after the engine."""
        self.library, self.model = library, model
        self.api = ctypes.CDLL(str(library.build / f"lib{model}.so"))
        self.handle = c_void_p(self.invoke("create", c_void_p, library.engine, *arguments))
        self.device_bytes = self.invoke("device_bytes", c_size_t, self.handle)

    def invoke(self, name: str, result_type: type, *arguments: object) -> int:
        function = self.api[f"{self.model}_{name}"]
        function.restype = result_type
        if result := function(*arguments):
            return int(result)
        last_error = self.api[f"{self.model}_last_error"]
        last_error.restype = c_char_p
        raise Failure(last_error().decode())

    def call(self, name: str, *addresses: int) -> None:
        self.invoke(name, c_bool, self.handle, self.library.stream, *map(c_void_p, addresses))
