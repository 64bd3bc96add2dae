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

__all__ = [
    "Activation",
    "Device",
    "Error",
    "attention",
    "batch_norm",
    "convolution",
    "devices",
    "group_norm",
    "layer_norm",
    "matmul",
    "rms_norm",
    "softmax",
]
