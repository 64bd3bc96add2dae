"""Each family of translations against eager mode: values, types and strides."""

import math

import torch
from support import DEVICE, Case, integers, random
from torch.nn import functional as F


class Forward(Case):
    def test_arithmetic(self):
        def f(x, n, h):
            b = n > 2
            return (
                *(
                    x + n,
                    n / 2,
                    n - 3,
                    2 - x,
                    torch.add(x, n, alpha=3),
                    h * 0.1,
                    h + x,
                    b * b,
                    b + b,
                ),
                *((n - 3) // 2, (n - 3) % 4, torch.div(n - 3, 2, rounding_mode="trunc"), n**2),
                *(
                    x**3,
                    2 ** x.contiguous(),
                    x.abs() ** 0.5,
                    x.abs().rsqrt(),
                    n.exp(),
                    x.floor(),
                    x.round(),
                ),
                *(n << 61, (n - 3) >> 1, (n - 3).to(torch.int8) << 6, (n - 3).byte() >> 4),
                *(n == 2.5, n != 1, b < ~b, n & 5, ~n, b ^ (x > 0), x.logical_not(), x.sign()),
                *(
                    x.clamp(-0.5, 0.3),
                    n.clamp(max=2.5),
                    torch.where(b, n, x),
                    (x * 9).to(torch.int8),
                ),
                *(F.gelu(x), F.silu(x), F.elu(x), F.hardsigmoid(x), F.leaky_relu(x), F.mish(x)),
                *(
                    x.bool(),
                    x.double() * 0.1,
                    x.masked_fill(b, -math.inf),
                    x.tril(),
                    x.erf(),
                    F.softplus(x, 2, 1),
                ),
            )

        self.check(f, random(4, 3).T, integers(6, 3, 4), random(4).bfloat16(), tolerance=1e-5)

    def test_nan_and_infinity(self):
        def f(x):
            return (
                *(x.relu(), x.clamp(0, 1), x.maximum(x.flip(1)), x.amax(1), x.argmax(1), x.min(1)),
                *(x.sign(), x.isnan(), x.isinf(), x != x, x.softmax(1), x.sigmoid(), x.bool()),
                *(F.max_pool1d(x[None], 2, return_indices=True), x * 0, x**2, x.sum(1)),
            )

        rows = [[1, math.nan, 3, 2], [-math.inf, 0, math.inf, 1], [-math.inf] * 4, [2, 2, 1, 1]]
        self.check(f, torch.tensor(rows, device=DEVICE))

    def test_movement(self):
        def f(x):
            y = x.clone()
            y[:, 1:3] = 2 * x[:, :2]
            y[-1] = 7
            y[0, :, 1::2] = x[1, :, :2]
            return (
                *(y, x[1, ::2, -3:] + 1, x.flip(0, 2), x.repeat(2, 1, 1, 2), x.roll(1, 2)),
                *(torch.cat([x, x.long(), x.new_empty(0)], 1), torch.stack(x.split(2, 1)[:2])),
                *(F.pad(x, (1, -1, 0, 2), value=3), F.pad(x, (2, 1), "reflect"), x[:0] + 1),
                *(x.permute(2, 0, 1).contiguous(), torch.arange(1, 2, 0.3, device=DEVICE)),
            )

        self.check(f, random(2, 4, 5))

    def test_indexing(self):
        def f(x, i, j):
            y, z = x.clone(), x.clone()
            y[:, j] = x[:, :2] * 2
            z[x[..., 0] > 0] = 1
            rows = j.expand(3, 4, 2)
            return (
                *(y, z, x[i], x[:, i - 3], x[i, :, j], x[:, i, j], x.index_select(1, j)),
                *(x.gather(2, rows), x.scatter(2, rows, x), x.scatter(2, rows[..., :1], 5)),
                F.embedding(i, x[0]),
            )

        self.check(f, random(3, 4, 5), integers(3, 3, 2), torch.tensor([3, 1], device=DEVICE))

    def test_reductions(self):
        def f(x):
            b = x > 1
            return (
                *(
                    x.sum(),
                    x.sum((0, -1)),
                    b.sum(1),
                    x.mean(1, True),
                    x.prod(2),
                    x.max(),
                    x.amin(0),
                ),
                *(b.any(), b.all(1), x.var(1), x.std(), torch.var_mean(x, 2, correction=0)),
                *(x.argmin(), x.max(1), x.cumsum(1), b.cumsum(0), x.norm(dim=1), x[:0].sum(0)),
                *(x.log_softmax(0), F.layer_norm(x, (4, 5)), F.rms_norm(x, (5,)), b[:0].any()),
            )

        self.check(f, random(3, 4, 5))

    def test_pooling_and_resizing(self):
        def f(x):
            return (
                F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
                F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, divisor_override=2),
                F.avg_pool2d(x[0], 2, padding=1, count_include_pad=False),
                F.adaptive_avg_pool2d(x, 1),
                F.interpolate(x, scale_factor=2),
                F.interpolate(x, (5, 9), mode="bilinear"),
            )

        # With fewer channels on a card, PyTorch traces other strides than its eager mode gives.
        self.check(f, random(2, 16, 8, 7).contiguous(memory_format=torch.channels_last))


def leaf(*shape):
    return random(*shape, requires_grad=True)


class Backward(Case):
    def test_convolutions(self):
        def f(x, w, b, depthwise):
            return (
                F.conv2d(x, w, b, (2, 3), (1, 2), (1, 2), groups=2),
                F.conv2d(x, depthwise, padding=1, groups=4),
                F.conv_transpose2d(x, w, b, 2, 1, 1, groups=2),
                F.conv_transpose2d(x, w, None, 1, 0, (2, 1), dilation=3),
                F.conv1d(x[:, :2, 0], w[..., 0], stride=2),
            )

        self.check_gradients(f, leaf(2, 4, 8, 7), leaf(4, 2, 3, 2), leaf(4), leaf(4, 1, 3, 3))

    def test_pooling(self):
        def f(x):
            return (
                F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
                F.max_pool2d(x[0], (2, 3), (3, 1), 1, (2, 1)),
                F.avg_pool2d(x, 2, 2, 1, ceil_mode=True, count_include_pad=False),
                F.avg_pool2d(x, 5, 3, 1, ceil_mode=True),
                F.adaptive_avg_pool2d(x.contiguous(memory_format=torch.channels_last), 1),
                (x + 1).as_strided((7, 8, 6), (6, 42, 1)),
            )

        self.check_gradients(f, leaf(2, 3, 8, 7))

    def test_norms_and_loss(self):
        def f(x, w, labels):
            loss = F.cross_entropy(x[..., 0], labels, ignore_index=1)
            return F.group_norm(x, 2, w, w), F.layer_norm(x, (4,), w, w), F.gelu(x), loss

        self.check_gradients(f, leaf(5, 4, 4), leaf(4), integers(4, 5))

    def test_attention(self):
        def f(q, k, v, mask):
            attend = F.scaled_dot_product_attention
            return (
                attend(q, k, v, is_causal=True, enable_gqa=True),
                attend(q[:, :2], k, v, mask, scale=0.3),
            )

        mask = random(3, 5) > 0
        mask[1] = False
        inputs = leaf(2, 4, 3, 8), leaf(2, 2, 5, 8), leaf(2, 2, 5, 8), mask
        self.check_gradients(f, *inputs)
        self.check_gradients(f, *(x.detach().double().requires_grad_() for x in inputs[:3]), mask)

    def test_attention_in_f16_with_a_mask_of_repeats(self):
        def f(q, k, v, mask):
            return F.scaled_dot_product_attention(q, k, v, mask.expand(2, 1, 40, 40))

        inputs = (random(2, 3, 40, 32).half().requires_grad_() for _ in "qkv")
        self.check_gradients(f, *inputs, random(40, 1) < 9, tolerance=1e-2)
