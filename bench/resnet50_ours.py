"""Seeded weights for ResNet-50, and the example's network on them."""

import ctypes
import json
import math
import tempfile
from collections.abc import Iterator
from ctypes import c_bool, c_char_p, c_size_t, c_uint64, c_void_p
from typing import NamedTuple

import numpy as np
from library import TYPES, Failure, Library

Weights = dict[str, np.ndarray]

STEM, CLASSIFIER = "resnet.embedder.embedder", "classifier.1"
IMAGE, CLASSES = (3, 224, 224), 1000


class Block(NamedTuple):
    name: str
    inputs: int
    narrow: int
    stride: int


def blocks() -> Iterator[Block]:
    inputs = 64
    for stage, count in enumerate((3, 4, 6, 3)):
        for index in range(count):
            stride = 2 if stage > 0 and index == 0 else 1
            yield Block(
                f"resnet.encoder.stages.{stage}.layers.{index}", inputs, 64 << stage, stride
            )
            inputs = 256 << stage


def draw_weights() -> Weights:
    """Named as in microsoft/resnet-50. Its batch norms only add their bias."""
    random = np.random.default_rng(1)
    weights: Weights = {}

    def draw(dims: tuple[int, ...], variance: float) -> np.ndarray:
        return (random.random(dims, np.float32) - 0.5) * math.sqrt(12 * variance)

    def convolution(name: str, outputs: int, inputs: int, kernel: int, gain: float) -> None:
        dims = outputs, inputs, kernel, kernel
        weights[f"{name}.convolution.weight"] = draw(dims, gain / math.prod(dims[1:]))
        weights[f"{name}.normalization.bias"] = draw((outputs,), 1e-3)
        for part, value in ("weight", 1), ("running_mean", 0), ("running_var", 1 - 1e-5):
            weights[f"{name}.normalization.{part}"] = np.full(outputs, value, np.float32)

    convolution(STEM, 64, 3, 7, 2)
    for name, inputs, narrow, _ in blocks():
        if inputs != 4 * narrow:
            convolution(f"{name}.shortcut", 4 * narrow, inputs, 1, 1)
        convolution(f"{name}.layer.0", narrow, inputs, 1, 2)
        convolution(f"{name}.layer.1", narrow, narrow, 3, 2)
        convolution(f"{name}.layer.2", 4 * narrow, narrow, 1, 0.1)
    weights[f"{CLASSIFIER}.weight"] = draw((CLASSES, 2048), 1 / 2048)
    weights[f"{CLASSIFIER}.bias"] = draw((CLASSES,), 1e-3)
    return weights


def as_safetensors(weights: Weights) -> bytes:
    header, offset = {}, 0
    for name, values in weights.items():
        span = offset, offset + values.nbytes
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": span}
        offset = span[1]
    text = json.dumps(header).encode()
    return b"".join(
        [len(text).to_bytes(8, "little"), text, *(v.tobytes() for v in weights.values())]
    )


class Network:
    def __init__(self, library: Library, batch: int, dtype: str) -> None:
        self.library, self.batch, self.dtype = library, batch, dtype
        self.weights = draw_weights()
        self.api = ctypes.CDLL(str(library.build / "libresnet50.so"))
        self.api.resnet50_last_error.restype = c_char_p
        self.api.resnet50_create.restype = c_void_p
        self.api.resnet50_device_bytes.restype = c_size_t
        with tempfile.NamedTemporaryFile() as file:
            file.write(as_safetensors(self.weights))
            file.flush()
            described = batch, TYPES[dtype], file.name.encode(), c_uint64(0)
            self.handle = c_void_p(self.api.resnet50_create(library.engine, *described))
        self.require(self.handle)
        self.device_bytes: int = self.api.resnet50_device_bytes(self.handle)

    def require(self, success: object) -> None:
        if not success:
            raise Failure(self.api.resnet50_last_error().decode())

    def call(self, name: str, *addresses: int) -> None:
        function = getattr(self.api, f"resnet50_{name}")
        function.restype = c_bool
        self.require(function(self.handle, self.library.stream, *map(c_void_p, addresses)))
