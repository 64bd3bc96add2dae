"""ResNet-50 beside PyTorch, eager and compiled, with the batch norms folded on both sides."""

import torch
import torch.nn.functional as F
from comparison import Comparison, Result
from library import Measurement, Run
from network import Weights, network_type
from operands import DTYPES, check
from resnet50_ours import CLASSES, CLASSIFIER, IMAGE, STEM, Network, blocks, draw_weights
from torch import Tensor, nn
from torch_device import TorchDevice, enter_model

TOLERANCES = {"f32": 1e-3, "f16": 2e-2}


def convolution(weights: Weights, name: str, stride: int = 1) -> nn.Conv2d:
    values = torch.from_numpy(weights[f"{name}.convolution.weight"])
    outputs, inputs, kernel, _ = values.shape
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, device="meta")
    layer.weight = nn.Parameter(values)
    layer.bias = nn.Parameter(torch.from_numpy(weights[f"{name}.normalization.bias"]))
    return layer


class Bottleneck(nn.Module):
    def __init__(self, weights: Weights, name: str, stride: int, widens: bool) -> None:
        super().__init__()
        self.narrow = convolution(weights, f"{name}.layer.0")
        self.middle = convolution(weights, f"{name}.layer.1", stride)
        self.wide = convolution(weights, f"{name}.layer.2")
        self.shortcut = (
            convolution(weights, f"{name}.shortcut", stride) if widens else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        inside = self.middle(self.narrow(x).relu_()).relu_()
        return self.wide(inside).add_(self.shortcut(x)).relu_()


class Model(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.stem = convolution(weights, STEM, 2)
        self.blocks = nn.Sequential(
            *(Bottleneck(weights, b.name, b.stride, b.inputs != 4 * b.narrow) for b in blocks())
        )
        self.weight = nn.Parameter(torch.from_numpy(weights[f"{CLASSIFIER}.weight"]))
        self.bias = nn.Parameter(torch.from_numpy(weights[f"{CLASSIFIER}.bias"]))

    def forward(self, x: Tensor) -> Tensor:
        x = self.blocks(F.max_pool2d(self.stem(x).relu_(), 3, 2, 1))
        return F.linear(x.mean((2, 3)), self.weight, self.bias)


def prepare(weights: Weights, images: Tensor, device: str, dtype: str) -> tuple[nn.Module, Tensor]:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    model = Model(weights).to(device, DTYPES[dtype], memory_format=torch.channels_last).eval()
    x = images.to(device, DTYPES[dtype], memory_format=torch.channels_last)
    return model, x


def compare(
    device: TorchDevice,
    comparison: Comparison,
    network: Network,
    with_peers: bool,
    with_compile: bool,
) -> Result:
    images = device.normal([network.batch, *IMAGE]).cpu()
    model, x = prepare(network.weights, images, device.name, network.dtype)
    expected = model(x).cpu()

    def checked_run(_: Measurement) -> Run:
        logits = torch.empty(network.batch, CLASSES)
        network.call("set_input", images.data_ptr())
        network.call("run")
        network.call("read_logits", logits.data_ptr())
        check(logits, expected, TOLERANCES[network.dtype])
        return lambda _: network.call("run")

    comparison.enter({"implementation": "libresnet50", "rank": 0, "error": ""}, checked_run)
    if with_peers:
        enter_model(comparison, model, x, with_compile)
    return comparison.finish() | {"device_bytes": network.device_bytes}


def warm_compile(device: str, batch: int) -> None:
    """Fills torch.compile's cache on disk."""
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    model, x = prepare(draw_weights(), torch.randn(batch, *IMAGE), device, network_type(device))
    torch.compile(model, dynamic=False)(x)
