"""ATen's operators in terms of ONNX's. Importing a family registers it."""

from . import creation, elementwise, indexing, movement, norms, products, reductions, windows
from .registry import TRANSLATIONS

__all__ = [
    "TRANSLATIONS",
    "creation",
    "elementwise",
    "indexing",
    "movement",
    "norms",
    "products",
    "reductions",
    "windows",
]
