"""Matrix products and attention."""

from .._builder import Builder, Operand, Value, require, widened
from .registry import translates


@translates("mm bmm mv dot")
def _product(g: Builder, a: Value, b: Value) -> Value:
    return g.op("MatMul", a, b)


@translates("addmm baddbmm")
def _add_product(
    g: Builder, bias: Value, a: Value, b: Value, beta: Operand, alpha: Operand
) -> Value:
    y = g.op("MatMul", a, b)
    if alpha == 1 and beta == 1:
        return g.op("Add", y, bias)
    y = g.apply("Mul", g.cast(y, widened(y.dtype)), alpha)
    return y if beta == 0 else g.op("Add", y, g.apply("Mul", g.cast(bias, y.dtype), beta))


def _attention(
    g: Builder,
    operands: tuple[Value, Value, Value, Value | None],
    dropout: float,
    is_causal: bool,
    scale: float | None,
) -> list[Value]:
    """The other results serve only PyTorch's own backward kernels."""
    require(dropout == 0, "it has dropout")
    require(all(x.rank == 4 for x in operands[:3]), "its operands do not have 4 axes")
    queries, keys, values, mask = operands
    if mask:  # ONNX would pad this axis, where PyTorch broadcasts it
        mask = g.expand(mask, [*mask.shape[:-1], keys.shape[2]])
    scaling = {} if scale is None else {"scale": float(scale)}
    return [g.op("Attention", queries, keys, values, mask, is_causal=int(is_causal), **scaling)]


@translates("_scaled_dot_product_flash_attention_for_cpu")
def _for_cpu(
    g: Builder,
    q: Value,
    k: Value,
    v: Value,
    dropout: float,
    is_causal: bool,
    mask: Value | None,
    scale: float | None,
) -> list[Value]:
    return _attention(g, (q, k, v, mask), dropout, is_causal, scale)


@translates("_scaled_dot_product_flash_attention")
def _flash(
    g: Builder,
    q: Value,
    k: Value,
    v: Value,
    dropout: float,
    is_causal: bool,
    _: bool,
    scale: float | None,
) -> list[Value]:
    # This kernel alone aligns the last query with the last key.
    require(not is_causal or q.shape[-2] == k.shape[-2], "it is causal, with unequal lengths")
    return _attention(g, (q, k, v, None), dropout, is_causal, scale)


@translates("_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention")
def _with_bias(
    g: Builder,
    q: Value,
    k: Value,
    v: Value,
    bias: Value | None,
    _: bool,
    dropout: float,
    is_causal: bool,
    *rest: float | None,
) -> list[Value]:
    return _attention(g, (q, k, v, bias), dropout, is_causal, scale=rest[-1])
