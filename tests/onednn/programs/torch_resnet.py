"""PyTorch trains ResNet-18, and then runs it eagerly and with oneDNN's graph fusion."""

import torch
from loaded import assert_only_anydnn
from torch import nn


def convolution(inputs, outputs, kernel, stride):
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.first = convolution(inputs, outputs, 3, stride)
        self.second = convolution(outputs, outputs, 3, 1)
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, x):
        return torch.relu(self.second(torch.relu(self.first(x))) + self.shortcut(x))


torch.manual_seed(0)
widths = 64, 64, 64, 128, 128, 256, 256, 512, 512
stem = convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10)
model = nn.Sequential(*stem, *map(Block, widths, widths[1:]), *head)
images, labels = torch.randn(4, 3, 64, 64), torch.arange(4)

optimizer = torch.optim.SGD(model.parameters(), 0.01)
for _ in range(4):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
assert loss < 0.2, loss

model.eval()
with torch.no_grad():
    with torch.backends.mkldnn.flags(enabled=False):
        expected = model(images)
    torch.testing.assert_close(model(images), expected)
    torch.jit.enable_onednn_fusion(True)
    fused = torch.jit.freeze(torch.jit.trace(model, images))
    for _ in range(4):  # the first runs only profile
        torch.testing.assert_close(fused(images), expected)
assert_only_anydnn()
