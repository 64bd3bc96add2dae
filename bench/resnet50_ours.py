"""Seeded weights for ResNet-50, and the example's network on them."""

import math
import tempfile
from collections.abc import Iterator
from ctypes import c_uint64
from pathlib import Path
from typing import NamedTuple

import numpy as np
from library import TYPES, Library
from network import SharedNetwork, Weights, draw, network_type, save_safetensors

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

    def convolution(name: str, outputs: int, inputs: int, kernel: int, gain: float) -> None:
        dims = outputs, inputs, kernel, kernel
        weights[f"{name}.convolution.weight"] = draw(random, dims, gain / math.prod(dims[1:]))
        weights[f"{name}.normalization.bias"] = draw(random, (outputs,), 1e-3)
        for part, value in ("weight", 1), ("running_mean", 0), ("running_var", 1 - 1e-5):
            weights[f"{name}.normalization.{part}"] = np.full(outputs, value, np.float32)

    convolution(STEM, 64, 3, 7, 2)
    for name, inputs, narrow, _ in blocks():
        if inputs != 4 * narrow:
            convolution(f"{name}.shortcut", 4 * narrow, inputs, 1, 1)
        convolution(f"{name}.layer.0", narrow, inputs, 1, 2)
        convolution(f"{name}.layer.1", narrow, narrow, 3, 2)
        convolution(f"{name}.layer.2", 4 * narrow, narrow, 1, 0.1)
    weights[f"{CLASSIFIER}.weight"] = draw(random, (CLASSES, 2048), 1 / 2048)
    weights[f"{CLASSIFIER}.bias"] = draw(random, (CLASSES,), 1e-3)
    return weights


def describe(device: str, batch: int) -> str:
    return f"batch {batch}"


class Network(SharedNetwork):
    def __init__(self, library: Library, device: str, batch: int) -> None:
        self.batch, self.dtype, self.weights = batch, network_type(device), draw_weights()
        with tempfile.NamedTemporaryFile() as file:
            save_safetensors(self.weights, Path(file.name))
            described = batch, TYPES[self.dtype], file.name.encode(), c_uint64(0)
            super().__init__(library, "resnet50", *described)
