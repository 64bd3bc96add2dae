"""The package's functions. Each hands its arrays and its settings to a planner."""

import operator
from collections.abc import Hashable, Sequence
from typing import Any, Literal, TypeVar, cast

from ._dispatch import dispatch
from ._library import Error
from ._plans.attention import plan_attention
from ._plans.convolution import plan_convolution
from ._plans.matmul import plan_matmul, plan_quantized_matmul
from ._plans.norms import plan_norm, plan_softmax
from ._quantized import Quantized

Array = TypeVar("Array")
Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh", "hardswish"]
Padding = int | Sequence[int | tuple[int, int]] | Literal["same", "valid"]


def _whole(name: str, value: Any) -> Hashable:
    """Integers, and sequences of them, as Python's own ints and tuples."""
    if type(value) is int or isinstance(value, str):
        return cast(Hashable, value)
    if isinstance(value, Sequence) or getattr(value, "ndim", False):
        return tuple([_whole(name, entry) for entry in value])
    try:
        return operator.index(value)
    except TypeError:
        raise Error(f"{name} takes integers, not {value!r}") from None


def _real(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise Error(f"{name} is {value!r}, not a number") from None


def matmul(
    a: Array,
    b: Array | Quantized,
    bias: Array | None = None,
    *,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """activation(a @ b + bias). The axes before the last two broadcast."""
    if not isinstance(b, Quantized):
        return dispatch(plan_matmul, (activation,), out, "a", a, {"b": b, "bias": bias})
    others = {"b.data": b.data, "b.scales": b.scales, "b.zero_points": b.zero_points, "bias": bias}
    return dispatch(plan_quantized_matmul, (activation, b.bits), out, "a", a, others)


def convolution(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    *,
    stride: int | Sequence[int] = 1,
    padding: Padding = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Convolves x, of (batch, channels, ...), with weights of (outputs, channels / groups, ...)."""
    settings = (
        _whole("stride", stride),
        _whole("padding", padding),
        _whole("dilation", dilation),
        _whole("groups", groups),
        activation,
    )
    return dispatch(plan_convolution, settings, out, "x", x, {"weights": weights, "bias": bias})


def attention(
    queries: Array,
    keys: Array,
    values: Array,
    mask: Array | None = None,
    *,
    key_lengths: Array | None = None,
    causal: bool = False,
    scale: float | None = None,
    out: Array | None = None,
) -> Array:
    """softmax(scale * queries @ keys.T + mask) @ values, each of (batch, heads, length, size).

    Keys and values may have fewer heads. A mask of bool is true for the keys that are seen.
    `causal` puts the last query at the last key.
    """
    settings = bool(causal), None if scale is None else _real("scale", scale)
    others = {"keys": keys, "values": values, "mask": mask, "key_lengths": key_lengths}
    return dispatch(plan_attention, settings, out, "queries", queries, others)


def softmax(x: Array, axis: int = -1, *, log: bool = False, out: Array | None = None) -> Array:
    """The softmax of x along an axis, or its logarithm."""
    return dispatch(plan_softmax, (_whole("axis", axis), bool(log)), out, "x", x, {})


def layer_norm(
    x: Array,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Normalises x over its last axis."""
    settings = "layer", _real("epsilon", epsilon), activation
    return dispatch(plan_norm, settings, out, "x", x, {"scale": scale, "shift": shift})


def rms_norm(
    x: Array,
    scale: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Divides x by the root mean square of its last axis."""
    settings = "rms", _real("epsilon", epsilon), activation
    return dispatch(plan_norm, settings, out, "x", x, {"scale": scale})


def group_norm(
    x: Array,
    groups: int,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Normalises each group of channels of x, of (batch, channels, ...)."""
    settings = "group", _real("epsilon", epsilon), activation, _whole("groups", groups)
    return dispatch(plan_norm, settings, out, "x", x, {"scale": scale, "shift": shift})


def batch_norm(
    x: Array,
    mean: Array,
    variance: Array,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Normalises x, of (batch, channels, ...), by known statistics."""
    settings = "batch", _real("epsilon", epsilon), activation
    vectors = {"mean": mean, "variance": variance, "scale": scale, "shift": shift}
    return dispatch(plan_norm, settings, out, "x", x, vectors)
