"""Published architectures with random weights, and their export to ONNX."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Architecture(NamedTuple):
    build: Callable[[], nn.Module]
    draw: Callable[[int], Tensor]  # an input, for a batch
    batch: int


class FirstOutput(nn.Module):
    def __init__(self, model: nn.Module, **settings: Any) -> None:
        super().__init__()
        self.model, self.settings = model, settings

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x, **self.settings)[0]


def classifier(name: str, batch: int) -> Architecture:
    def build() -> nn.Module:
        import timm

        model = timm.create_model(name)
        # Some start with residual branches that are zero, which would check nothing.
        for key, parameter in model.named_parameters():
            if parameter.ndim == 1 and parameter.abs().max() < 1e-4 and not key.endswith("bias"):
                nn.init.constant_(parameter, 0.25)
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1
        model.train()(torch.randn(4, 3, 224, 224))
        return model

    return Architecture(build, lambda images: torch.randn(images, 3, 224, 224), batch)


def bert() -> nn.Module:
    from transformers import BertConfig, BertModel

    return FirstOutput(BertModel(BertConfig(), add_pooling_layer=False))


def whisper_encoder() -> nn.Module:
    from transformers import WhisperConfig
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    small = WhisperConfig(
        d_model=768, encoder_layers=12, encoder_attention_heads=12, encoder_ffn_dim=3072
    )
    return FirstOutput(WhisperEncoder(small))


def llama() -> nn.Module:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=128256,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )
    return FirstOutput(LlamaForCausalLM(config), use_cache=False)


def tokens(length: int) -> Callable[[int], Tensor]:
    return lambda batch: torch.randint(30000, (batch, length))


ARCHITECTURES = {
    "resnet50": classifier("resnet50", 64),
    "resnet50_1": classifier("resnet50", 1),
    "efficientnet_b0": classifier("efficientnet_b0", 64),
    "convnext_tiny": classifier("convnext_tiny", 64),
    "vit_base": classifier("vit_base_patch16_224", 32),
    "bert": Architecture(bert, tokens(128), 32),
    "bert_1": Architecture(bert, tokens(128), 1),
    "whisper_encoder": Architecture(whisper_encoder, lambda batch: torch.randn(batch, 80, 3000), 1),
    "llama_1b": Architecture(llama, tokens(512), 1),
}


def prepare(
    name: str, device: str, dtype: torch.dtype, batch: int | None
) -> tuple[nn.Module, Tensor]:
    torch.manual_seed(1)
    architecture = ARCHITECTURES[name]
    model = architecture.build().to(device, dtype).eval()
    x = architecture.draw(batch or architecture.batch).to(device)
    return model, x.to(dtype) if x.is_floating_point() else x


def export(model: nn.Module, x: Tensor, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, (x,), path, input_names=["x"], output_names=["y"], verbose=False)
