"""Arithmetic, comparisons and activations, with PyTorch's promotion of types."""

import math
from functools import partial

import torch

from .._builder import HALVES, Builder, Operand, Value, require, widened
from .registry import translates

UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Log Mish Neg Reciprocal Relu
    Sigmoid Sin Sinh Sqrt Tan Tanh HardSwish"""
COMPARISONS = {
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
}


def _is_exact_in_halves(x: Operand) -> bool:
    if not isinstance(x, int | float):
        return isinstance(x, Value) and (x.rank > 0 or x.dtype in HALVES)
    return x == 0 or (2**-6 <= abs(x) <= 2**15 and (math.frexp(x)[0] * 256).is_integer())


def _promoted(g: Builder, *operands: Operand) -> list[Value]:
    """PyTorch does not round a number to 16 bits before it computes with it."""
    dtype = g.result.dtype
    if not all(map(_is_exact_in_halves, operands)):
        dtype = widened(dtype)
    return [g.cast(x, dtype) for x in operands]


def _unary(operator: str, g: Builder, x: Value) -> Value:
    return g.op(operator, g.cast(x, g.result.dtype))


def _rounding(operator: str, g: Builder, x: Value) -> Value:
    return g.op(operator, x) if x.dtype.is_floating_point else x


def _binary(operator: str, for_bool: str, g: Builder, x: Operand, y: Operand) -> Value:
    return g.op(for_bool if g.result.dtype == torch.bool else operator, *_promoted(g, x, y))


def _compare(operator: str, g: Builder, x: Value, y: Operand) -> Value:
    def stand_in(v: Operand) -> object:
        if isinstance(v, Value):
            return torch.empty([1][: v.rank], dtype=v.dtype, device="meta")
        return v if isinstance(v, int | float) else 0

    dtype = torch.result_type(stand_in(x), stand_in(y))
    if dtype == torch.bool and operator != "Equal":
        dtype = torch.uint8
    return g.test(operator, g.cast(x, dtype), g.cast(y, dtype))


def _shift(direction: str, g: Builder, x: Value, amount: Operand) -> Value:
    is_inside = isinstance(amount, int) and 0 <= amount < 8 * x.dtype.itemsize
    require(is_inside, "it shifts by a tensor, or past the type's width")
    return g.op("BitShift", x, g.cast(amount, x.dtype), direction=direction)


def _logical(operator: str, g: Builder, *operands: Value) -> Value:
    return g.op(operator, *(g.cast(x, torch.bool) for x in operands))


for name in UNARY.split():
    translates(name.lower())(partial(_unary, name))
for name in "Floor", "Ceil", "Round":
    translates(name.lower())(partial(_rounding, name))
for name, operator in COMPARISONS.items():
    translates(f"{name}.Tensor {name}.Scalar")(partial(_compare, operator))
for name in "And", "Or", "Xor":
    bitwise = f"bitwise_{name.lower()}"
    translates(f"{bitwise}.Tensor {bitwise}.Scalar")(partial(_binary, f"Bitwise{name}", name))
for name in "And", "Or", "Xor", "Not":
    translates(f"logical_{name.lower()}")(partial(_logical, name))
for name in "left", "right":
    shifts = f"bitwise_{name}_shift.Tensor_Scalar __{name[0]}shift__.Scalar"
    translates(shifts)(partial(_shift, name.upper()))
translates("mul.Tensor mul.Scalar")(partial(_binary, "Mul", "And"))
translates("div.Tensor div.Scalar true_divide.Tensor")(partial(_binary, "Div", "Div"))
translates("maximum")(partial(_binary, "Max", "Or"))
translates("minimum")(partial(_binary, "Min", "And"))


def _add(operator: str, g: Builder, x: Operand, y: Operand, alpha: Operand) -> Value:
    if alpha == 1:
        return _binary(operator, "Or", g, x, y)
    x, y, alpha = (g.cast(v, widened(g.result.dtype)) for v in (x, y, alpha))
    return g.op(operator, x, g.op("Mul", y, alpha))


translates("add.Tensor add.Scalar")(partial(_add, "Add"))
translates("sub.Tensor sub.Scalar")(partial(_add, "Sub"))


@translates("ne.Tensor ne.Scalar")
def _not_equal(g: Builder, x: Value, y: Operand) -> Value:
    return g.op("Not", _compare("Equal", g, x, y))


@translates("bitwise_not")
def _complement(g: Builder, x: Value) -> Value:
    return g.op("Not" if x.dtype == torch.bool else "BitwiseNot", x)


@translates("isnan")
def _is_nan(g: Builder, x: Value) -> Value:
    return g.test("IsNaN", x)


@translates("isinf")
def _is_infinite(g: Builder, x: Value) -> Value:
    return g.test("IsInf", x)


@translates("sign")
def _sign(g: Builder, x: Value) -> Value:
    above, below = (g.test(test, x, g.cast(0, x.dtype)) for test in ("Greater", "Less"))
    return g.apply("Sub", g.cast(above, x.dtype), below)


def _whole_operands(g: Builder, x: Value, y: Operand) -> list[Value]:
    require(not g.result.dtype.is_floating_point, "it rounds a quotient of reals")
    require(
        y != 0 if isinstance(y, int) else getattr(y, "is_positive", False),
        "its divisor may be zero",
    )
    return _promoted(g, x, y)


@translates("remainder.Scalar remainder.Tensor")
def _remainder(g: Builder, x: Value, y: Operand) -> Value:
    return g.op("Mod", *_whole_operands(g, x, y))


@translates("fmod.Scalar fmod.Tensor")
def _truncated_remainder(g: Builder, x: Value, y: Operand) -> Value:
    return g.op("Mod", *_whole_operands(g, x, y), fmod=1)


@translates("div.Tensor_mode div.Scalar_mode floor_divide")
def _divide(g: Builder, x: Value, y: Operand, rounding: str | None = "floor") -> Value:
    if rounding is None:
        return g.op("Div", *_promoted(g, x, y))
    x, y = _whole_operands(g, x, y)
    if rounding == "floor":
        x = g.cast(x, torch.int64)
        x = g.op("Sub", x, g.apply("Mod", x, y))
    return g.apply("Div", x, y)


@translates("rsqrt")
def _inverse_root(g: Builder, x: Value) -> Value:
    return g.op("Reciprocal", g.op("Sqrt", g.cast(x, g.result.dtype)))


@translates("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")
def _power(g: Builder, x: Operand, y: Operand) -> Value:
    require(g.result.dtype.is_floating_point or y in (2, 3), "it is a power of integers")
    if y == 0.5:
        return _unary("Sqrt", g, x)
    return _inverse_root(g, x) if y == -0.5 else g.op("Pow", *_promoted(g, x, y))


@translates("where.self")
def _where(g: Builder, condition: Value, x: Value, y: Value) -> Value:
    return g.where(g.cast(condition, torch.bool), g.cast(x, g.result.dtype), y)


@translates("clamp clamp.Tensor hardtanh clamp_min")
def _clamp(g: Builder, x: Value, low: Operand, high: Operand = None) -> Value:
    x = g.cast(x, g.result.dtype)
    x = x if low is None else g.apply("Max", x, low)
    return x if high is None else g.apply("Min", x, high)


@translates("gelu")
def _gelu(g: Builder, x: Value, approximate: str) -> Value:
    return g.op("Gelu", x, approximate=approximate)


@translates("silu")
def _silu(g: Builder, x: Value) -> Value:
    return g.op("Swish", x)


@translates("softplus")
def _softplus(g: Builder, x: Value, beta: Operand, threshold: Operand) -> Value:
    x = g.cast(x, widened(x.dtype))
    scaled = g.apply("Mul", x, beta)
    is_linear = g.test("Greater", scaled, g.cast(threshold, x.dtype))
    return g.where(is_linear, x, g.apply("Div", g.op("Softplus", scaled), beta))


@translates("hardsigmoid")
def _hard_sigmoid(g: Builder, x: Value) -> Value:
    return g.op("Div", _clamp(g, g.apply("Add", x, 3), 0, 6), g.cast(6, x.dtype))


@translates("leaky_relu")
def _leaky_relu(g: Builder, x: Value, slope: float) -> Value:
    wide = g.cast(x, widened(x.dtype))
    if x.dtype == torch.float64 or not isinstance(slope, int | float):  # attributes are f32
        return g.where(_compare("Greater", g, x, 0), wide, g.apply("Mul", wide, slope))
    return g.op("LeakyRelu", x, alpha=float(slope))


@translates("elu")
def _elu(g: Builder, x: Value, alpha: float, scale: float, input_scale: float) -> Value:
    require(input_scale == 1 and x.dtype != torch.float64, "it scales its input, or is of f64")
    return g.op("Selu", x, alpha=float(alpha), gamma=float(scale))
