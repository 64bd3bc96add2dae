"""Seeded weights for BERT-base, and the example's encoder on them."""

import json
import tempfile
from ctypes import c_uint64
from pathlib import Path
from typing import NamedTuple

import numpy as np
from library import TYPES, Library
from network import SharedNetwork, Weights, draw, network_type, save_safetensors


class Config(NamedTuple):
    """Named as in config.json. The vocabulary is small, since neither side's lookup is timed."""

    num_hidden_layers: int
    num_attention_heads: int
    hidden_size: int
    intermediate_size: int
    max_position_embeddings: int
    vocab_size: int = 1000
    layer_norm_eps: float = 1e-12
    hidden_act: str = "gelu"
    model_type: str = "bert"


BASE, TINY = Config(12, 12, 768, 3072, 128), Config(2, 2, 32, 128, 16)
PROJECTIONS = "attention.self.query", "attention.self.key", "attention.self.value"


def config_for(device: str) -> Config:
    """The CPU only tests the method."""
    return TINY if device == "cpu" else BASE


def describe(device: str, batch: int) -> str:
    config = config_for(device)
    return f"{'base' if config is BASE else 'tiny'}, {batch} x {config.max_position_embeddings}"


def draw_weights(config: Config) -> Weights:
    random = np.random.default_rng(1)
    width, inner = config.hidden_size, config.intermediate_size
    weights: Weights = {}

    def dense(name: str, outputs: int, inputs: int) -> None:
        weights[f"{name}.weight"] = draw(random, (outputs, inputs), 1 / inputs)
        weights[f"{name}.bias"] = draw(random, (outputs,), 1e-3)

    def normalisation(name: str) -> None:
        weights[f"{name}.LayerNorm.weight"] = 1 + draw(random, (width,), 1e-2)
        weights[f"{name}.LayerNorm.bias"] = draw(random, (width,), 1e-3)

    rows = {"word": config.vocab_size, "position": config.max_position_embeddings, "token_type": 2}
    for table, count in rows.items():
        weights[f"embeddings.{table}_embeddings.weight"] = draw(random, (count, width), 1)
    normalisation("embeddings")
    for index in range(config.num_hidden_layers):
        layer = f"encoder.layer.{index}"
        for name in *PROJECTIONS, "attention.output.dense":
            dense(f"{layer}.{name}", width, width)
        normalisation(f"{layer}.attention.output")
        dense(f"{layer}.intermediate.dense", inner, width)
        dense(f"{layer}.output.dense", width, inner)
        normalisation(f"{layer}.output")
    return weights


class Network(SharedNetwork):
    def __init__(self, library: Library, device: str, batch: int) -> None:
        self.batch, self.dtype, self.config = batch, network_type(device), config_for(device)
        self.weights = draw_weights(self.config)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "config.json").write_text(json.dumps(self.config._asdict()))
            save_safetensors(self.weights, Path(folder, "model.safetensors"))
            described = batch, self.config.max_position_embeddings, TYPES[self.dtype], c_uint64(0)
            super().__init__(library, "bert", folder.encode(), *described)
