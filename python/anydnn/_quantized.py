"""Weights of 4 or 8 bits, for matmul."""

from typing import Any, NamedTuple

from ._arrays import library_of
from ._library import Error


class Quantized(NamedTuple):
    """A matrix of (K, N), whose elements are (integer - zero point) * scale."""

    data: Any  # bytes, (N, K * bits / 8); of two integers in a byte, the first is in the low bits
    scales: Any  # (K / group size, N)
    zero_points: Any = None  # bytes, with the shape of the scales
    bits: int = 4


def quantize(weights: Any, bits: int = 4, group_size: int = 128) -> Quantized:
    """Rounds weights of (K, N) to nearest. Each `group_size` rows of a column share a scale."""
    if not hasattr(weights, "shape"):
        raise TypeError(f"weights: expected an array, not {type(weights).__name__}")
    if bits not in (4, 8):
        raise Error(f"bits is {bits}, not 4 or 8")
    if len(weights.shape) != 2 or weights.shape[0] * bits % 8:
        raise Error(f"weights is {tuple(weights.shape)}, not a matrix with columns of whole bytes")
    (rows, columns), largest = weights.shape, 2**bits - 1
    if not isinstance(group_size, int) or group_size < 1 or rows % group_size:
        raise Error(f"group_size is {group_size}, and does not divide {rows} rows")
    library = library_of(weights.__class__)
    xp, convert = library.namespace(weights), library.convert
    weights = weights.detach() if hasattr(weights, "detach") else weights
    groups = convert(weights.T, "float32").reshape(columns, rows // group_size, group_size)
    # The range takes in 0, so that the zero point is one of the integers.
    low, high = xp.clip(xp.amin(groups, 2), None, 0), xp.clip(xp.amax(groups, 2), 0, None)
    scales = xp.where(high == low, 1, (high - low) / largest)
    zero_points = xp.round(-low / scales)
    integers = xp.clip(xp.round(groups / scales[..., None]) + zero_points[..., None], 0, largest)
    integers = integers.reshape(columns, rows)
    data = integers if bits == 8 else integers[:, ::2] + 16 * integers[:, 1::2]
    return Quantized(
        convert(data, "uint8"), convert(scales.T, None), convert(zero_points.T, "uint8"), bits
    )
