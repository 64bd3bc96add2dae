"""One decoding step of a Llama with random weights: in PyTorch, and as an ONNX file in the form
that ONNX Runtime's builder for language models writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

EPSILON = 1e-5
GROUP = 128  # 4-bit weights that share a scale


@dataclass(frozen=True)
class Sizes:
    """By default those of Llama 3.2-1B."""

    layers: int = 16
    width: int = 2048
    hidden: int = 8192
    heads: int = 32
    key_heads: int = 8
    vocabulary: int = 128256
    cache: int = 1024

    @property
    def head(self) -> int:
        return self.width // self.heads


class Weights(nn.Module):
    """[outputs, inputs]. Drawn in 4 bits, so that both forms of the file have one result."""

    def __init__(self, outputs: int, inputs: int, like: Tensor) -> None:
        super().__init__()
        codes = torch.randint(1, 16, (outputs, inputs), dtype=torch.uint8, device=like.device)
        self.nibbles = nn.Buffer(codes[:, ::2] | codes[:, 1::2] << 4)
        spread = torch.rand(outputs, inputs // GROUP, device=like.device) + 0.5
        self.scales = nn.Buffer((spread / (5 * inputs**0.5)).to(like))
        self.values = nn.Parameter(self.dequantized())
        self.has_4_bits = False

    def dequantized(self) -> Tensor:
        codes = torch.stack([self.nibbles & 15, self.nibbles >> 4], -1).view(
            len(self.scales), -1, GROUP
        )
        return ((codes.to(self.scales.dtype) - 8) * self.scales[..., None]).flatten(1)

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.dequantized() if self.has_4_bits else self.values)


class Layer(nn.Module):
    def __init__(self, s: Sizes, batch: int, like: Tensor) -> None:
        super().__init__()
        self.sizes = s
        self.gains = nn.Parameter(like.new_empty(2, s.width).uniform_(0.5, 1.5))
        self.qkv = Weights((s.heads + 2 * s.key_heads) * s.head, s.width, like)
        self.out = Weights(s.width, s.width, like)
        self.gate_up = Weights(2 * s.hidden, s.width, like)
        self.down = Weights(s.width, s.hidden, like)
        self.keys, self.values = (
            nn.Buffer(like.new_empty(batch, s.key_heads, s.cache, s.head).normal_()) for _ in "kv"
        )

    def forward(self, x: Tensor, position: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        s = self.sizes
        heads = self.qkv(F.rms_norm(x, [s.width], self.gains[0], EPSILON))
        q, k, v = heads.view(len(x), -1, 1, s.head).split([s.heads, s.key_heads, s.key_heads], 1)
        q, k = (
            torch.cat([a * cos - b * sin, b * cos + a * sin], -1)
            for a, b in (q.chunk(2, -1), k.chunk(2, -1))
        )
        self.keys.index_copy_(2, position, k)
        self.values.index_copy_(2, position, v)
        is_seen = torch.arange(s.cache, device=x.device)[None] <= position
        y = F.scaled_dot_product_attention(q, self.keys, self.values, is_seen, enable_gqa=True)
        x = x + self.out(y.reshape(x.shape))
        gate, up = self.gate_up(F.rms_norm(x, [s.width], self.gains[1], EPSILON)).chunk(2, -1)
        return x + self.down(F.silu(gate) * up)


class Decoder(nn.Module):
    def __init__(self, s: Sizes, batch: int, like: Tensor) -> None:
        """`like` gives the type and the device."""
        super().__init__()
        self.sizes, self.batch = s, batch
        self.table = Weights(s.vocabulary, s.width, like)
        self.layers = nn.ModuleList(Layer(s, batch, like) for _ in range(s.layers))
        self.gain = nn.Parameter(like.new_empty(s.width).uniform_(0.5, 1.5))
        angles = torch.arange(s.cache)[:, None] * 5e5 ** -(torch.arange(0, s.head, 2) / s.head)
        self.cos, self.sin = nn.Buffer(angles.cos().to(like)), nn.Buffer(angles.sin().to(like))

    def forward(self, tokens: Tensor, position: Tensor) -> Tensor:
        x = F.embedding(tokens, self.table.values)
        for layer in self.layers:
            x = layer(x, position, self.cos[position], self.sin[position])
        return self.table(F.rms_norm(x, [self.sizes.width], self.gain, EPSILON))


class Writer:
    def __init__(self, has_4_bits: bool) -> None:
        self.has_4_bits = has_4_bits
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: Tensor) -> str:
        name = f"constant{len(self.constants)}"
        array = np.ascontiguousarray(values.detach().cpu().numpy())
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def op(self, operator: str, *inputs: str, more: tuple[str, ...] = (), **attributes: Any) -> str:
        """Gives the first output. `more` names the others."""
        name = f"value{len(self.nodes)}"
        domain, _, kind = operator.rpartition(".")
        self.nodes.append(
            helper.make_node(kind, inputs, [name, *more], domain=domain, **attributes)
        )
        return name

    def product(self, x: str, w: Weights, first: int = 0, end: int | None = None) -> str:
        if not self.has_4_bits:
            return self.op("MatMul", x, self.constant(w.values[first:end].T.contiguous()))
        n, k = w.values[first:end].shape
        packed = self.constant(w.nibbles[first:end].view(n, -1, GROUP // 2))
        scales = self.constant(w.scales[first:end])
        return self.op("com.microsoft.MatMulNBits", x, packed, scales, N=n, K=k, block_size=GROUP)

    def norm(self, x: str, gain: Tensor) -> str:
        return self.op("RMSNormalization", x, self.constant(gain), epsilon=EPSILON)

    def layer(self, x: str, layer: Layer, number: int, angles: list[str]) -> str:
        s = layer.sizes
        ends = [(s.heads + i * s.key_heads) * s.head for i in range(3)]
        normal = self.norm(x, layer.gains[0])
        y = self.op(
            "com.microsoft.GroupQueryAttention",
            *(
                self.product(normal, layer.qkv, *part)
                for part in zip([0, *ends], ends, strict=False)
            ),
            *(f"past_keys{number}", f"past_values{number}", "positions", "length", *angles),
            more=(f"keys{number}", f"values{number}"),
            num_heads=s.heads,
            kv_num_heads=s.key_heads,
            do_rotary=1,
        )
        x = self.op("Add", x, self.product(y, layer.out))
        normal = self.norm(x, layer.gains[1])
        gate = self.product(normal, layer.gate_up, 0, s.hidden)
        gate = self.op("Mul", gate, self.op("Sigmoid", gate))
        hidden = self.op("Mul", gate, self.product(normal, layer.gate_up, s.hidden))
        return self.op("Add", x, self.product(hidden, layer.down))


def export(model: Decoder, has_4_bits: bool, path: Path) -> None:
    s, w = model.sizes, Writer(has_4_bits)
    x = w.op("Gather", w.constant(model.table.values), "tokens")
    angles = [w.constant(model.cos), w.constant(model.sin)]
    for number, layer in enumerate(model.layers):
        x = w.layer(x, layer, number, angles)
    logits = w.product(w.norm(x, model.gain), model.table)
    w.nodes.append(helper.make_node("Identity", [logits], ["logits"]))

    port, real = helper.make_tensor_value_info, w.constants[0].data_type
    caches = [f"{kind}{number}" for number in range(s.layers) for kind in ("keys", "values")]
    cache = [model.batch, s.key_heads, s.cache, s.head]
    inputs = [
        port("tokens", TensorProto.INT64, [model.batch, 1]),
        port("positions", TensorProto.INT32, [model.batch]),
        port("length", TensorProto.INT32, []),
        *(port(f"past_{name}", real, cache) for name in caches),
    ]
    outputs = [port(name, real, None) for name in ("logits", *caches)]
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    file = helper.make_model(
        helper.make_graph([], "decoder", inputs, outputs), opset_imports=opsets, ir_version=11
    )
    file.graph.node.extend(w.nodes)
    for constant in w.constants:  # one by one, since a message may not pass 2 GB
        file.graph.initializer.add().CopyFrom(constant)
    onnx.save(file, path, save_as_external_data=True, location=f"{path.name}.data")
