"""Matrix products and attention."""

from typing import Any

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


def _settings(is_causal: bool, scale: float | None) -> dict[str, Any]:
    return {"is_causal": int(is_causal)} | ({} if scale is None else {"scale": float(scale)})


def _attention(
    g: Builder,
    operands: tuple[Value, Value, Value, Value | None],
    dropout: float,
    is_causal: bool,
    scale: float | None,
) -> list[Value]:
    """With the logsumexp. The later results serve only PyTorch's own backward kernels."""
    require(dropout == 0, "it has dropout")
    require(all(x.rank == 4 for x in operands[:3]), "its operands do not have 4 axes")
    dtypes = g.result.dtype, widened(g.result.dtype)
    y, logsumexp = g.ops(
        dtypes, "anydnn.TrainingAttention", *operands, **_settings(is_causal, scale)
    )
    if len(g.results) < 2:
        return [y]
    # Some kernels pad it, and some leave it empty where no gradient is needed.
    shape, queries = g.results[1].shape, operands[0].shape[2]
    if len(shape) < 3 or shape[2] == 0:
        return [y]
    pads = g.integers([0, 0, 0, 0, 0, 0, shape[2] - queries, 0])
    return [y, g.reshape(g.op("Pad", logsumexp, pads), shape)]


@translates("anydnn::attention_gradients")
def _attention_gradients(g: Builder, *arguments: Any) -> list[Value]:
    *operands, is_causal, scale = arguments
    dtypes = 3 * [g.result.dtype]
    return g.ops(dtypes, "anydnn.AttentionGradients", *operands, **_settings(is_causal, scale))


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
