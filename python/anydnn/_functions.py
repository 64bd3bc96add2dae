"""Each function works out its result's shape. The C library checks the rest."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from ._arrays import F32, Layout, Place, Shape, Tensor
from ._library import Error
from ._primitives import Size, execute

Array = TypeVar("Array")
Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh", "hardswish"]

SRC, KEYS, VALUES, MASK, KEY_LENGTHS, DST, WEIGHTS, BIAS = 1, 2, 3, 14, 15, 17, 33, 41
MEAN, VARIANCE, SCALE, SHIFT = 49, 50, 51, 52
INFERENCE = 96
DIRECT_CONVOLUTION = 1
SOFTMAX, LOG_SOFTMAX = 0x30000, 0x30001
USE_GLOBAL_STATS, USE_SCALE, USE_SHIFT, RMS = 0x1, 0x2, 0x4, 0x20
ALL_KEYS = -1


def _optional(place: Place, array: Any, rank: int = 0) -> Tensor | None:
    return None if array is None else place.read(array).with_rank(rank)


def _layouts(arguments: dict[int, Tensor | None]) -> tuple[Layout | None, ...]:
    return tuple(tensor and tensor.layout for tensor in arguments.values())


def matmul(
    a: Array, b: Array, bias: Array | None = None, *, activation: Activation | None = None
) -> Array:
    """activation(a @ b + bias). The axes before the last two broadcast."""
    place = Place(a)
    left, right = place.read(a), place.read(b)
    if len(left.shape) < 2 or len(right.shape) < 2:
        raise Error(f"the factors are {left.shape} and {right.shape}, and each needs two axes")
    rank = max(len(left.shape), len(right.shape))
    left, right = left.with_rank(rank), right.with_rank(rank)
    batch = (n if m == 1 else m for m, n in zip(left.shape[:-2], right.shape[:-2], strict=True))
    result: Array = place.empty((*batch, left.shape[-2], right.shape[-1]))
    arguments = {
        SRC: left,
        WEIGHTS: right,
        BIAS: _optional(place, bias, rank),
        DST: place.read(result),
    }
    execute(place, "dnnl_matmul_primitive_desc_create", _layouts(arguments), arguments, activation)
    return result


def _per_axis(name: str, value: int | Sequence[int], count: int, least: int) -> Shape:
    values = tuple(value) if isinstance(value, Sequence) else (value,) * count
    if len(values) != count or min(values) < least:
        raise Error(f"{name} is {value}, not 1 or {count} numbers of at least {least}")
    return values


def convolution(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    activation: Activation | None = None,
) -> Array:
    """Convolves x, of (batch, channels, ...), with weights of (outputs, channels / groups, ...)."""
    place = Place(x)
    source, filters = place.read(x), place.read(weights)
    axes = len(source.shape) - 2
    if axes < 1 or len(filters.shape) != len(source.shape):
        raise Error(
            f"x, {source.shape}, and the weights, {filters.shape}, need one rank, at least 3"
        )
    strides = _per_axis("stride", stride, axes, 1)
    paddings = _per_axis("padding", padding, axes, 0)
    gaps = tuple(d - 1 for d in _per_axis("dilation", dilation, axes, 1))
    windows = zip(source.shape[2:], filters.shape[2:], strides, paddings, gaps, strict=True)
    sizes = [(n + 2 * p - (k - 1) * (gap + 1) - 1) // s + 1 for n, k, s, p, gap in windows]
    if min(sizes) < 1:
        raise Error(f"a kernel of {filters.shape[2:]} does not fit in {source.shape[2:]}, padded")

    steps = source.layout.strides
    allocate = place.empty_channels_last if steps and steps[1] < steps[-1] else place.empty
    result: Array = allocate((source.shape[0], filters.shape[0], *sizes))
    arguments = {
        SRC: source,
        WEIGHTS: filters if groups == 1 else filters.in_groups(groups),
        BIAS: _optional(place, bias),
        DST: place.read(result),
    }
    parameters = (
        INFERENCE,
        DIRECT_CONVOLUTION,
        *_layouts(arguments),
        strides,
        gaps,
        paddings,
        paddings,
    )
    execute(
        place, "dnnl_convolution_forward_primitive_desc_create", parameters, arguments, activation
    )
    return result


def attention(
    queries: Array,
    keys: Array,
    values: Array,
    mask: Array | None = None,
    *,
    key_lengths: Array | None = None,
    causal: bool = False,
    scale: float | None = None,
) -> Array:
    """softmax(scale * queries @ keys.T + mask) @ values, each of (batch, heads, length, size).

    Keys and values may have fewer heads. `causal` puts the last query at the last key.
    """
    place = Place(queries)
    q, k, v = map(place.read, (queries, keys, values))
    result: Array = place.empty((*q.shape[:-1], v.shape[-1]))
    arguments = {
        SRC: q,
        KEYS: k,
        VALUES: v,
        MASK: _optional(place, mask, len(q.shape)),
        KEY_LENGTHS: _optional(place, key_lengths),
        DST: place.read(result),
    }
    factor = max(q.shape[-1], 1) ** -0.5 if scale is None else float(scale)
    reach = Size(ALL_KEYS), Size(0 if causal else ALL_KEYS)
    parameters = INFERENCE, *_layouts(arguments), factor, *reach
    execute(place, "anydnn_attention_forward_primitive_desc_create", parameters, arguments)
    return result


def softmax(x: Array, axis: int = -1, *, log: bool = False) -> Array:
    """The softmax of x along an axis, or its logarithm."""
    place = Place(x)
    source = place.read(x)
    rank = len(source.shape)
    if not -rank <= axis < rank:
        raise Error(f"an array of {source.shape} has no axis {axis}")
    result: Array = place.empty(source.shape)
    arguments: dict[int, Tensor | None] = {SRC: source, DST: place.read(result)}
    parameters = INFERENCE, LOG_SOFTMAX if log else SOFTMAX, *_layouts(arguments), int(axis % rank)
    execute(place, "dnnl_softmax_forward_primitive_desc_create", parameters, arguments)
    return result


def _normalize(
    kind: str,
    x: Array,
    vectors: dict[int, Array | None],
    epsilon: float,
    activation: Activation | None,
    flags: int = 0,
    groups: int = 1,
) -> Array:
    place = Place(x)
    source = place.read(x)
    result: Array = place.empty(source.shape)
    ends: dict[int, Tensor | None] = {SRC: source, DST: place.read(result)}
    others = {name: _optional(place, vector) for name, vector in vectors.items()}
    scale, shift = others[SCALE], others.get(SHIFT)
    flags |= (USE_SCALE if scale else 0) | (USE_SHIFT if shift else 0)
    affine = scale or shift
    function = f"dnnl_{kind}_normalization_forward_primitive_desc_create"
    own: tuple[Any, ...] = (Size(groups),) if kind == "group" else ()
    if kind == "layer":
        function += "_v2"
        own = None, affine.layout.type if affine else F32
    parameters = INFERENCE, *_layouts(ends), *own, float(epsilon), flags
    execute(place, function, parameters, ends | others, activation)
    return result


def layer_norm(
    x: Array,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | None = None,
) -> Array:
    """Normalises x over its last axis."""
    return _normalize("layer", x, {SCALE: scale, SHIFT: shift}, epsilon, activation)


def rms_norm(
    x: Array,
    scale: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | None = None,
) -> Array:
    """Divides x by the root mean square of its last axis."""
    return _normalize("layer", x, {SCALE: scale}, epsilon, activation, RMS)


def group_norm(
    x: Array,
    groups: int,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | None = None,
) -> Array:
    """Normalises each group of channels of x, of (batch, channels, ...). The vectors are f32."""
    return _normalize("group", x, {SCALE: scale, SHIFT: shift}, epsilon, activation, groups=groups)


def batch_norm(
    x: Array,
    mean: Array,
    variance: Array,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | None = None,
) -> Array:
    """Normalises x, of (batch, channels, ...), by known statistics. The vectors are f32."""
    vectors = {MEAN: mean, VARIANCE: variance, SCALE: scale, SHIFT: shift}
    return _normalize("batch", x, vectors, epsilon, activation, USE_GLOBAL_STATS)
