"""BERT's encoder beside PyTorch. Both sides fuse QKV, and start from the summed embeddings."""

import torch
import torch.nn.functional as F
from bert_ours import PROJECTIONS, Config, Network, config_for, draw_weights
from comparison import Comparison, Result
from library import Measurement, Run
from network import Weights, network_type
from operands import DTYPES, check
from torch import Tensor, nn
from torch_device import TorchDevice, enter_model

TOLERANCES = {"f32": 1e-3, "f16": 3e-2}


def load(layer: nn.Module, weights: Weights, *names: str) -> nn.Module:
    for part in "weight", "bias":
        stacked = torch.cat([torch.from_numpy(weights[f"{name}.{part}"]) for name in names])
        setattr(layer, part, nn.Parameter(stacked))
    return layer


def dense(weights: Weights, *names: str) -> nn.Module:
    return load(nn.Linear(1, 1, device="meta"), weights, *names)


def normalisation(config: Config, weights: Weights, name: str) -> nn.Module:
    layer = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
    return load(layer, weights, f"{name}.LayerNorm")


class Layer(nn.Module):
    def __init__(self, config: Config, weights: Weights, name: str) -> None:
        super().__init__()
        self.heads = config.num_attention_heads
        self.project = dense(weights, *(f"{name}.{part}" for part in PROJECTIONS))
        self.mix = dense(weights, f"{name}.attention.output.dense")
        self.expand = dense(weights, f"{name}.intermediate.dense")
        self.narrow = dense(weights, f"{name}.output.dense")
        self.first_norm = normalisation(config, weights, f"{name}.attention.output")
        self.second_norm = normalisation(config, weights, f"{name}.output")

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = self.first_norm(x + self.mix(attended))
        return self.second_norm(x + self.narrow(F.gelu(self.expand(x))))


def prepare(
    config: Config, weights: Weights, tokens: Tensor, device: str
) -> tuple[nn.Module, Tensor]:
    torch.backends.cuda.matmul.allow_tf32 = False
    dtype = DTYPES[network_type(device)]
    layers = [Layer(config, weights, f"encoder.layer.{i}") for i in range(config.num_hidden_layers)]
    model = nn.Sequential(normalisation(config, weights, "embeddings"), *layers)
    words, positions, types = (
        torch.from_numpy(weights[f"embeddings.{table}_embeddings.weight"])
        for table in ("word", "position", "token_type")
    )
    return model.to(device, dtype).eval(), (words[tokens] + positions + types[0]).to(device, dtype)


def draw_tokens(config: Config, batch: int) -> Tensor:
    dims, generator = (batch, config.max_position_embeddings), torch.Generator().manual_seed(1)
    return torch.randint(config.vocab_size, dims, generator=generator, dtype=torch.int32)


def compare(
    device: TorchDevice,
    comparison: Comparison,
    network: Network,
    with_peers: bool,
    with_compile: bool,
) -> Result:
    tokens = draw_tokens(network.config, network.batch)
    lengths = torch.full([network.batch], tokens.shape[1], dtype=torch.int32)
    model, x = prepare(network.config, network.weights, tokens, device.name)
    expected = model(x).cpu()

    def checked_run(_: Measurement) -> Run:
        states = torch.empty(expected.shape)
        network.call("set_input", tokens.data_ptr(), lengths.data_ptr())
        network.call("run")
        network.call("read_states", states.data_ptr())
        check(states, expected, TOLERANCES[network.dtype])
        return lambda _: network.call("run")

    comparison.enter({"implementation": "libbert", "rank": 0, "error": ""}, checked_run)
    if with_peers:
        enter_model(comparison, model, x, with_compile)
    return comparison.finish() | {"device_bytes": network.device_bytes}


def warm_compile(device: str, batch: int) -> None:
    """Fills torch.compile's cache on disk."""
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    config = config_for(device)
    model, x = prepare(config, draw_weights(config), draw_tokens(config, batch), device)
    torch.compile(model, dynamic=False)(x)
