"""Normalisations and softmax."""

from collections.abc import Sequence
from functools import partial

from .._builder import Builder, Value, require, widened
from .._sizes import Size
from .registry import translates


def _softmax(operator: str, g: Builder, x: Value, axis: int, *_: object) -> Value:
    x = g.cast(x, g.result.dtype)
    return g.reshape(g.op(operator, x if x.rank else g.reshape(x, [1]), axis=axis), x.shape)


translates("_softmax")(partial(_softmax, "Softmax"))
translates("_log_softmax")(partial(_softmax, "LogSoftmax"))


def _standardize(g: Builder, x: Value, axis: int, epsilon: float) -> list[Value]:
    """With the mean, and the inverse of the standard deviation."""
    require(isinstance(epsilon, int | float), "its epsilon varies")
    dtypes = x.dtype, widened(x.dtype), widened(x.dtype)
    one = g.cast(1, x.dtype)
    return g.ops(dtypes, "LayerNormalization", x, one, axis=axis, epsilon=float(epsilon))


def _affine(g: Builder, x: Value, scale: Value | None, shift: Value | None) -> Value:
    if any(vector and vector.dtype != x.dtype for vector in (scale, shift)):
        x = g.cast(x, widened(x.dtype))
    x = g.apply("Mul", x, scale) if scale else x
    return g.apply("Add", x, shift) if shift else x


@translates("native_layer_norm")
def _layer_norm(
    g: Builder,
    x: Value,
    row: Sequence[Size],
    scale: Value | None,
    shift: Value | None,
    epsilon: float,
) -> list[Value]:
    y, *statistics = _standardize(g, x, -len(row), epsilon)
    return [_affine(g, y, scale, shift), *statistics]


@translates("native_group_norm")
def _group_norm(
    g: Builder,
    x: Value,
    scale: Value | None,
    shift: Value | None,
    batch: Size,
    channels: Size,
    pixels: Size,
    groups: int,
    epsilon: float,
) -> list[Value]:
    grouped = g.reshape(x, [batch, groups, channels // groups, pixels])
    y, *statistics = _standardize(g, grouped, 2, epsilon)
    each_channel = [channels, *[1] * (x.rank - 2)]
    scale, shift = (v and g.reshape(v, each_channel) for v in (scale, shift))
    y = _affine(g, g.reshape(y, x.shape), scale, shift)
    return [y, *(g.reshape(statistic, [batch, groups]) for statistic in statistics)]


@translates("_native_batch_norm_legit_no_training")
def _batch_norm(
    g: Builder,
    x: Value,
    scale: Value | None,
    shift: Value | None,
    mean: Value,
    variance: Value,
    _: float,
    epsilon: float,
) -> list[Value]:
    scale = scale or g.expand(g.cast(1, mean.dtype), mean.shape)
    shift = shift or g.expand(g.cast(0, mean.dtype), mean.shape)
    return [g.op("BatchNormalization", x, scale, shift, mean, variance, epsilon=float(epsilon))]
