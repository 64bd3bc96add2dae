"""What PyTorch computes for each kind of problem, and the rivals that are timed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from attention import attention_peers
from library import INPUT_SETS, Failure, Measurement, Run
from operands import DTYPES, Operands, option, post_ops
from torch import Tensor

Compute = Callable[[int], Tensor]

ELTWISE: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "gelu_erf": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
}


class Peers(NamedTuple):
    reference: Compute
    rivals: dict[str, Run]  # the fastest counts


def eltwise(name: str) -> Callable[[Tensor], Tensor]:
    function = ELTWISE.get(name.removeprefix("eltwise_"))
    if not function:
        raise Failure(f"no peer computes {name}")
    return function


def with_post_ops(compute: Compute, measurement: Measurement, data: Operands) -> Compute:
    steps = [None if name == "sum" else eltwise(name) for name in post_ops(measurement)]
    old = data.one("dst")

    def run(i: int) -> Tensor:
        result = compute(i)
        for step in steps:
            result = step(result) if step else result.add_(old[i])
        return result

    return run


def dequantised_weights(data: Operands, i: int) -> Tensor:
    """In the source's type and the weights' layout. Groups lie along K."""
    stored = data.one("wei")[i]
    depth, columns = stored.shape

    def spread(role: str, absent: float) -> Tensor | float:
        if not data.one(role):
            return absent
        values = data.one(role)[i].float()
        values = values.reshape(-1, min(columns, values.numel()))
        return values.repeat_interleave(depth // len(values), 0)

    real = (stored.float() - spread("wei-zero", 0)) * spread("wei-scale", 1)
    return torch.empty_like(stored, dtype=data.one("src")[i].dtype).copy_(real)


def matmul(measurement: Measurement, data: Operands) -> Peers:
    a, b, result = data.one("src"), data.one("wei"), data.one("dst")[0]
    bias = [tensor.to(result.dtype).flatten() for tensor in data.one("bia")]
    scales = [(data.one(role) or [result.new_ones(1)])[0] for role in ("src-scale", "wei-scale")]
    if a[0].dtype.itemsize > b[0].dtype.itemsize == 1:
        b = [dequantised_weights(data, i) for i in range(INPUT_SETS)]
    else:
        scales = [scale.float().reshape(()) for scale in scales]

    def scaled(fast: bool) -> Compute:
        return lambda i: torch._scaled_mm(
            a[i], b[i], *scales, out_dtype=result.dtype, use_fast_accum=fast
        )

    products: dict[str, Compute]
    if a[0].dtype == DTYPES["s8"]:
        products = {"_int_mm": lambda i: torch._int_mm(a[i], b[i])}
    elif a[0].dtype.itemsize == 1:
        products = {"_scaled_mm": scaled(False), "_scaled_mm, fast sums": scaled(True)}
    elif bias:
        products = {"addmm": lambda i: torch.addmm(bias[i], a[i], b[i])}
    else:
        products = {"matmul": lambda i: torch.matmul(a[i], b[i])}
    products = {
        name: with_post_ops(product, measurement, data) for name, product in products.items()
    }
    return Peers(next(iter(products.values())), {**products})


def conv_weights(sets: list[Tensor]) -> list[Tensor]:
    return [w.flatten(0, -4).contiguous(memory_format=torch.channels_last) for w in sets]


def conv_window(measurement: Measurement) -> tuple[list[int], list[int], list[int], int]:
    if len(measurement["kernel"]) != 2:
        raise Failure("the peer takes channels last only in 2D: give ih1 for 1D")
    dilation = [gap + 1 for gap in measurement["dilation"]]
    return measurement["strides"], measurement["padding_before"], dilation, measurement["groups"]


def conv_backward(measurement: Measurement, data: Operands) -> Peers:
    """Of the tensor whose gradient it computes, PyTorch reads only the shape and the layout."""
    *geometry, groups = conv_window(measurement)
    x, dy = data.one("src") or data.one("diff_src"), data.one("diff_dst")
    w = conv_weights(data.one("wei") or data.one("diff_wei"))
    wanted = [bool(data.one(role)) for role in ("diff_src", "diff_wei", "diff_bia")]
    bias_shape, shape = dy[0].shape[1:2], data.one(data.result)[0].shape

    def gradient(i: int) -> Tensor:
        gradients: tuple[Tensor, ...] = torch.ops.aten.convolution_backward(
            dy[i], x[i], w[i], bias_shape, *geometry, False, [0, 0], groups, wanted
        )
        return gradients[wanted.index(True)].view(shape)

    return Peers(gradient, {"convolution_backward": gradient})


def conv(measurement: Measurement, data: Operands) -> Peers:
    if data.result != "dst":
        return conv_backward(measurement, data)
    window = conv_window(measurement)
    x, w, old = data.one("src"), conv_weights(data.one("wei")), data.one("dst")
    bias = [tensor.to(x[0].dtype) for tensor in data.one("bia")] or [None] * INPUT_SETS

    plain = with_post_ops(lambda i: F.conv2d(x[i], w[i], bias[i], *window), measurement, data)
    rivals: dict[str, Run] = {"conv2d": plain}
    if x[0].is_cuda and post_ops(measurement) == ["relu"]:
        rivals["cudnn_convolution_relu"] = lambda i: torch.cudnn_convolution_relu(
            x[i], w[i], bias[i], *window
        )
    if x[0].is_cuda and post_ops(measurement) == ["sum", "relu"]:
        rivals["cudnn_convolution_add_relu"] = lambda i: torch.cudnn_convolution_add_relu(
            x[i], w[i], old[i], 1.0, bias[i], *window
        )
    return Peers(plain, rivals)


def memory_bound_inputs(
    measurement: Measurement, data: Operands, i: int, dtype: torch.dtype
) -> tuple[list[Tensor], list[Tensor | None]]:
    """The sources, and a normalisation's vectors. Only a batch norm takes those in f32."""
    sources = [sets[i].to(dtype) for sets in data.all("src") + data.all("src1")]
    vector_type = torch.float32 if measurement["primitive"] == "bnorm" else dtype
    given = [
        "scale",
        "shift",
        *(["mean", "variance"] if "g" in option(measurement, "flags") else []),
    ]
    return sources, [
        sets[i].to(vector_type) if role in given and (sets := data.one(role)) else None
        for role in ("scale", "shift", "mean", "variance")
    ]


def memory_bound_result(
    measurement: Measurement, sources: list[Tensor], vectors: list[Tensor | None]
) -> Tensor:
    x, epsilon = sources[0], measurement["epsilon"]
    scale, shift, mean, variance = vectors
    match measurement["primitive"], measurement["algorithm"]:
        case "reorder", _:
            return x
        case "eltwise", name:
            return eltwise(name)(x)
        case "binary", "binary_add":
            return x + sources[1]
        case "sum", _:
            return sum(sources[1:], x)
        case "concat", _:
            return torch.cat(sources, measurement["axis"])
        case "softmax", "softmax_accurate":
            return x.softmax(measurement["axis"])
        case "pool", "pooling_max":
            return F.max_pool2d(
                x, measurement["kernel"], measurement["strides"], measurement["padding_before"]
            )
        case "lnorm", _:
            return F.layer_norm(x, x.shape[-1:], scale, shift, epsilon)
        case "bnorm", _:
            return F.batch_norm(x, mean, variance, scale, shift, mean is None, eps=epsilon)
        case "gnorm", _:
            return F.group_norm(x, measurement["groups"], scale, shift, epsilon)
    raise Failure(f"no peer computes {measurement['setup']}")


def copies(measurement: Measurement, data: Operands) -> dict[str, Run]:
    """Each reads half of the problem's bytes, and writes the other half."""
    words = -(-measurement["bytes"] // 8)
    *sources, target = (data.device.normal([words]) for _ in range(INPUT_SETS + 1))
    return {
        "memcpy": lambda i: target.copy_(sources[i]),
        "copy kernel": lambda i: torch.neg(sources[i], out=target),
    }


def operators(measurement: Measurement, data: Operands, with_compile: bool) -> dict[str, Run]:
    dtype = data.one("src")[0].dtype
    inputs = [memory_bound_inputs(measurement, data, i, dtype) for i in range(INPUT_SETS)]
    eager = partial(memory_bound_result, measurement)
    rivals: dict[str, Run] = {"eager": lambda i: eager(*inputs[i])}
    if with_compile:
        torch.compiler.reset()
        compiled = torch.compile(eager, dynamic=False)
        rivals["torch.compile"] = lambda i: compiled(*inputs[i])
    return rivals


def memory_bound(measurement: Measurement, data: Operands, rivals: dict[str, Run]) -> Peers:
    def in_f32(i: int) -> Tensor:
        return memory_bound_result(
            measurement, *memory_bound_inputs(measurement, data, i, torch.float32)
        )

    return Peers(with_post_ops(in_f32, measurement, data), rivals)


def find_peers(measurement: Measurement, data: Operands, suite: str, with_compile: bool) -> Peers:
    tf32 = option(measurement, "attr-fpmath") == "tf32"
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    if measurement["primitive"] == "attention":
        return Peers(*attention_peers(measurement, data))
    if product := {"matmul": matmul, "conv": conv}.get(measurement["primitive"]):
        return product(measurement, data)
    if suite in ("memory", "host"):
        return memory_bound(measurement, data, copies(measurement, data))
    return memory_bound(measurement, data, operators(measurement, data, with_compile))
