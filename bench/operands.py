"""Random tensors for a problem, shared by the library and its peers."""

import math
from typing import Any

import torch
from library import INPUT_SETS, Arguments, Failure, Measurement
from torch import Tensor
from torch_device import TorchDevice

Operand = dict[str, Any]

DTYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "s32": torch.int32,
    "s8": torch.int8,
    "u8": torch.uint8,
    "s4": torch.int8,
    "u4": torch.uint8,
    "f8_e4m3": torch.float8_e4m3fn,
    "f8_e5m2": torch.float8_e5m2,
}

# These have a byte each, until they are packed for the library.
NIBBLE_RANGES = {"s4": (-8, 7), "u4": (0, 15)}

# The largest error, as a share of the expected value plus the expected tensor's root mean square.
# The peer that gives those values rounds too.
TOLERANCES = {
    "f64": 1e-6,
    "f32": 2e-4,
    "tf32": 1e-2,
    "f16": 1e-2,
    "bf16": 4e-2,
    "f8_e4m3": 8e-2,
    "f8_e5m2": 8e-2,
}


def option(measurement: Measurement, name: str) -> str:
    words = dict(word.split("=", 1) for word in measurement["setup"].lower().split()[1:])
    return str(words.get(f"--{name}", ""))


def post_ops(measurement: Measurement) -> list[str]:
    return [name for name in option(measurement, "attr-post-ops").split("+") if name]


def result_role(measurement: Measurement) -> str:
    results = {"bwd_d": "diff_src", "bwd_w": "diff_wei", "bwd_wb": "diff_wei"}
    return results.get(option(measurement, "dir"), "dst")


def relative_error(found: Tensor, expected: Tensor) -> float:
    if found.shape != expected.shape:
        raise Failure(f"the peer's result is {list(expected.shape)}, ours {list(found.shape)}")
    expected = expected.float()
    scale = expected.abs() + expected.square().mean().sqrt()
    return float(((found.float() - expected).abs() / scale).max())


def check(found: Tensor, expected: Tensor, tolerance: float) -> None:
    error = relative_error(found, expected)
    if not error <= tolerance:
        raise Failure(f"wrong result: the error is {error:.3g}, the limit {tolerance:g}")


def pack_nibbles(tensor: Tensor, size: int) -> Tensor:
    pairs = tensor.as_strided((size, 2), (2, 1)).view(torch.uint8)
    return (pairs[:, 0] & 15) | (pairs[:, 1] << 4)


class Operands:
    """The rotating sets of tensors, in the layouts of the problem's first implementation."""

    def __init__(self, device: TorchDevice, measurement: Measurement) -> None:
        self.device = device
        self.measurement = measurement
        self.result = result_role(measurement)
        self.accumulates = "sum" in post_ops(measurement)
        self.tensors = [self.draw_sets(operand) for operand in measurement["operands"]]
        self.old_destination = self.one("dst")[0].clone() if self.accumulates else None
        self.copies: list[Tensor] = []  # kept alive for the library
        types = [operand["type"] for operand in measurement["operands"]] + [
            option(measurement, "attr-fpmath")
        ]
        self.tolerance = max(TOLERANCES.get(name, 0) for name in types)

    def all(self, role: str) -> list[list[Tensor]]:
        pairs = zip(self.measurement["operands"], self.tensors, strict=True)
        return [sets for operand, sets in pairs if operand["role"] == role]

    def one(self, role: str) -> list[Tensor]:
        """The sets of the operand, or none if the problem lacks it."""
        return next(iter(self.all(role)), [])

    def allocate(self, operand: Operand) -> Tensor:
        """Zeros in the operand's layout, or its bytes if strides cannot describe that."""
        dtype = DTYPES[operand["type"]]
        size = operand["bytes"] * (2 if operand["type"] in NIBBLE_RANGES else 1)
        data = torch.zeros(size, dtype=torch.uint8, device=self.device.name)
        if not operand["strides"]:
            return data
        return data.view(dtype).as_strided(operand["dims"], operand["strides"])

    def draw(self, operand: Operand) -> Tensor:
        dtype, values = DTYPES[operand["type"]], self.device.normal(operand["dims"])
        if operand["constant"] is not None:
            values.fill_(operand["constant"])
        elif operand["type"] in NIBBLE_RANGES:
            low, high = NIBBLE_RANGES[operand["type"]]
            values.mul_(4).add_(low + 8).floor_().clamp_(low, high)
        elif not dtype.is_floating_point:
            values.mul_(40).clamp_(torch.iinfo(dtype).min, 127)
        elif operand["role"] == "wei" and dtype.itemsize > 1:
            # Results stay near 1, so that a missing bias or sum shows.
            result = next(o for o in self.measurement["operands"] if o["role"] == self.result)
            values.mul_(math.sqrt(2 * math.prod(result["dims"]) / self.measurement["flops"]))
        return self.allocate(operand).copy_(values) if operand["strides"] else values.to(dtype)

    def draw_sets(self, operand: Operand) -> list[Tensor]:
        if operand["role"] == "workspace":
            return [self.device.normal([operand["bytes"] // 4]) for _ in range(INPUT_SETS)]
        if operand["role"] == self.result and not self.accumulates:
            # All sets share one destination, as they do under PyTorch's allocator.
            return [self.allocate(operand)] * INPUT_SETS
        return [self.draw(operand) for _ in range(INPUT_SETS)]

    def convert(self, measurement: Measurement, index: int, tensor: Tensor) -> Tensor:
        operand, library = measurement["operands"][index], self.device.library
        copy = self.allocate(operand)
        if operand["strides"]:
            return copy.copy_(tensor)
        layout = library.strided_layout(operand["dims"], operand["type"], tensor.stride())
        library.reorder(
            layout, tensor.data_ptr(), library.layout(measurement, index), copy.data_ptr()
        )
        return copy

    def in_layout(self, measurement: Measurement, index: int) -> list[Tensor]:
        operand, sets = measurement["operands"][index], self.tensors[index]
        if operand["type"] in NIBBLE_RANGES:
            if not operand["strides"] or operand != self.measurement["operands"][index]:
                raise Failure(f"the 4-bit {operand['role']} needs a plain layout: set its tag")
            packed = [pack_nibbles(tensor, operand["bytes"]) for tensor in sets]
            self.copies += packed
            return packed
        if operand["role"] == "workspace":
            return sets
        if operand["strides"] and operand == self.measurement["operands"][index]:
            return sets
        if operand["role"] == self.result:
            raise Failure(f"{self.result} needs a plain layout: set its tag")
        copies = [self.convert(measurement, index, tensor) for tensor in sets]
        self.copies += copies
        return copies

    def bind(self, measurement: Measurement) -> list[Arguments]:
        """The arguments of an execution on each set."""
        library = self.device.library
        memories = [
            [
                library.memory(library.layout(measurement, i), t.data_ptr())
                for t in self.in_layout(measurement, i)
            ]
            for i in range(len(self.tensors))
        ]
        return [library.arguments(measurement, chosen) for chosen in zip(*memories, strict=True)]

    def reset_destination(self) -> Tensor:
        """Restores the first set's destination, or poisons it."""
        destination = self.one(self.result)[0]
        if self.old_destination is not None:
            return destination.copy_(self.old_destination)
        return destination.fill_(math.nan if destination.dtype.is_floating_point else 99)
