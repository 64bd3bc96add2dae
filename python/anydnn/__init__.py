"""Deep-learning primitives on NumPy, PyTorch, CuPy and JAX arrays, without copies."""

from ._functions import (
    Activation,
    attention,
    batch_norm,
    convolution,
    group_norm,
    layer_norm,
    matmul,
    rms_norm,
    softmax,
)
from ._library import Device, Error, devices
from ._quantized import Quantized, quantize

__version__ = "0.1.0"

__all__ = [
    "Activation",
    "Device",
    "Error",
    "Quantized",
    "attention",
    "batch_norm",
    "convolution",
    "devices",
    "group_norm",
    "layer_norm",
    "matmul",
    "quantize",
    "rms_norm",
    "softmax",
]
