"""Prints every distinct layer of some models as a batch file, in f16.

The cost models are fitted to the layers of `fitted`, and never to those of `unseen`. Any other name
is one of timm's models. It needs PyTorch, timm, torchvision and transformers, but no device.
"""

import argparse
import math
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

Model = Callable[[], tuple[nn.Module, Tensor]]

IMAGES = 64


def from_timm(name: str, images: int = IMAGES) -> tuple[nn.Module, Tensor]:
    model = import_module("timm").create_model(name)
    return model, torch.empty(images, *model.default_cfg["input_size"])


def from_torchvision(name: str, images: int = IMAGES) -> tuple[nn.Module, Tensor]:
    return import_module("torchvision.models").get_model(name), torch.empty(images, 3, 224, 224)


def from_transformers(
    name: str, shape: Sequence[int], dtype: torch.dtype = torch.int64, **settings: int
) -> tuple[nn.Module, Tensor]:
    architecture = getattr(import_module("transformers"), name)
    return architecture(architecture.config_class(**settings)), torch.zeros(shape, dtype=dtype)


SETS: dict[str, dict[str, Model]] = {
    "fitted": {
        **{
            name: partial(from_timm, name)
            for name in ("efficientnet_b0", "mobilenetv2_100", "convnext_tiny", "regnety_016")
        },
        "googlenet": partial(from_torchvision, "googlenet", 32),
        "vit_base_patch16_224": partial(from_timm, "vit_base_patch16_224", 32),
        "bert": partial(from_transformers, "BertModel", (32, 128), num_hidden_layers=1),
    },
    "unseen": {
        **{
            name: partial(from_timm, name)
            for name in ("mobilenetv3_large_100", "regnetx_032", "swin_tiny_patch4_window7_224")
        },
        "mobilevit_s": partial(from_timm, "mobilevit_s", 32),
        "shufflenet_v2_x1_0": partial(from_torchvision, "shufflenet_v2_x1_0"),
        "vgg16": partial(from_torchvision, "vgg16", 16),
        "t5": partial(from_transformers, "T5EncoderModel", (16, 256), num_layers=1),
        "phi": partial(from_transformers, "PhiModel", (1, 700), num_hidden_layers=1),
        "wav2vec2": partial(
            from_transformers, "Wav2Vec2Model", (4, 80000), torch.float32, num_hidden_layers=1
        ),
    },
}


def sizes(dims: Sequence[int]) -> str:
    return "x".join(map(str, dims))


def two_axes(value: int | Sequence[int], rank: int, neutral: int) -> list[int]:
    """The peers take only 2D, so a sequence is an image of one row."""
    return [neutral] * (2 - rank) + ([value] * rank if isinstance(value, int) else list(value))


def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> str:
    rank = x.ndim - 2
    gaps = [apart - 1 for apart in two_axes(dilation, rank, 1)]
    axes = {
        "i": two_axes(x.shape[2:], rank, 1),
        "k": two_axes(weight.shape[2:], rank, 1),
        "s": two_axes(stride, rank, 1),
        "p": two_axes(padding, rank, 0),
        "d": gaps,
    }
    window = "".join(f"{key}h{h}{key}w{w}" for key, (h, w) in axes.items())
    channels = f"{f'g{groups}' if groups > 1 else ''}mb{len(x)}ic{x.shape[1]}oc{len(weight)}"
    has_bias = "" if bias is None else " --bia-dt=f16"
    return f"--conv --dir=FWD_I --dt=f16{has_bias} --stag=axb --dtag=axb {channels}{window}"


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> str:
    rows, (n, k) = math.prod(x.shape[:-1]), weight.shape
    has_bias = "" if bias is None else " --bia-dt=f16"
    return f"--matmul --dt=f16{has_bias} --stag=ab --wtag=ba --dtag=ab {rows}x{k}:{k}x{n}"


def layer_norm(x: Tensor, row: Sequence[int], *_: object, **__: object) -> str:
    length = math.prod(row)
    return f"--lnorm --dir=FWD_I --dt=f16 --flags=CH {x.numel() // length}x{length}"


def attention(query: Tensor, key: Tensor, *_: object, is_causal: bool = False, **__: object) -> str:
    algorithm = "causal" if is_causal else "full"
    return f"--attention --dt=f16 --alg={algorithm} {sizes(query.shape)}:{sizes(key.shape)}"


LAYERS: dict[object, Callable[..., str]] = {
    F.conv1d: convolution,
    F.conv2d: convolution,
    F.linear: linear,
    F.layer_norm: layer_norm,
    F.scaled_dot_product_attention: attention,
}


class Harvester(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def __torch_function__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in LAYERS and (line := LAYERS[func](*args, **kwargs)) not in self.seen:
            self.seen.add(line)
            print("--reset", line)
        return func(*args, **kwargs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="fitted|unseen|MODEL")
    names = parser.parse_args().names
    print(f"# Written by: bench/harvest.py {' '.join(names)}")
    harvester = Harvester()
    for given in names:
        for name, build in SETS.get(given, {given: partial(from_timm, given)}).items():
            print(f"\n# {name}")
            with torch.device("meta"):
                model, x = build()
            with torch.no_grad(), harvester:
                model.eval().to("meta")(x)


if __name__ == "__main__":
    main()
