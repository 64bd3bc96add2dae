"""Hopper's kernels that only models reach, since they take several steps or constant weights."""

import os
import re
import subprocess
import sys
import unittest

import numpy as np
import package
import support
from numpy.testing import assert_allclose
from test_fusion import run_as_written, with_numbers


def bottleneck(side, width, outputs, stride=1, has_tail=True):
    wide, result = 4 * width, (side - 1) // stride + 1
    tail = f"f = Conv(e, t_{outputs}_{wide}_1_1, t_{outputs})  g = Relu(f)" if has_tail else ""
    last = "n = Transpose<perm = [0, 2, 3, 1]>(g)  z = Cast<to = 10>(n)" if has_tail else ""
    ports = f", float16[7, {result}, {result}, {outputs}] z" if has_tail else ""
    return f"""g (float16[7, {side}, {side}, {width}] x, float16[7, {result}, {result}, {wide}] r)
        => (float16[7, {result}, {result}, {wide}] y{ports}) {{
        x1 = Cast<to = 1>(x)  x2 = Transpose<perm = [0, 3, 1, 2]>(x1)
        r1 = Cast<to = 1>(r)  r2 = Transpose<perm = [0, 3, 1, 2]>(r1)
        a = Conv<pads = [1, 1, 1, 1], strides = [{stride}, {stride}]>
            (x2, h_{width}_{width}_3_3, h_{width})  b = Relu(a)
        c = Conv(b, w_{wide}_{width}_1_1, w_{wide})  d = Add(c, r2)  e = Relu(d)
        m = Transpose<perm = [0, 2, 3, 1]>(e)  y = Cast<to = 10>(m)  {tail}  {last} }}"""


def stem(images, side, channels, pooling):
    return f"""g (float[{images}, 3, {side}, {side + 6}] x)
        => (float16[{images}, H, W, {channels}] y) {{
        a = Conv<pads = [2, 2, 2, 2], strides = [2, 2]>(x, w_{channels}_3_5_5, w_{channels})
        b = MaxPool<{pooling}>(a)  c = Conv(b, v_{channels}_{channels}_1_1)
        d = Transpose<perm = [0, 2, 3, 1]>(c)  y = Cast<to = 10>(d) }}"""


def mlp(rows, width, hidden, outputs):
    return f"""g (float[{rows}, {width}] x, float16[{rows}, {outputs}] r)
        => (float16[{rows}, {outputs}] y) {{
        a = MatMul(x, u_{width}_{hidden})  b = Add(a, u_{hidden})  c = Gelu(b)
        d = MatMul(c, d_{hidden}_{outputs})  e = Mul(d, d_{outputs})  f = Cast<to = 1>(r)
        g = Add(e, f)  y = Cast<to = 10>(g) }}"""


def layer(rows, inputs, outputs):
    return f"""g (float[{rows}, {inputs}] x, float[{rows}, {outputs}] r)
        => (float[{rows}, {outputs}] y) {{
        a = MatMul(x, w_{inputs}_{outputs})  b = Add(a, b_{outputs})  y = Mul(b, r) }}"""


def gated(rows, width, hidden, is_split):
    if is_split:
        products = f"""p = MatMul(x, w_{width}_{2 * hidden})  q = Add(p, b_{2 * hidden})
            a, b = Split<axis = 1, num_outputs = 2>(q)"""
    else:
        products = f"a = MatMul(x, g_{width}_{hidden})  b = MatMul(x, u_{width}_{hidden})"
    return f"""g (float[{rows}, {width}] x) => (float16[{rows}, {hidden}] y) {{
        {products}  s = Sigmoid(a)  t = Mul(a, s)  u = Mul(t, b)  y = Cast<to = 10>(u) }}"""


# Each with the kernel, and the number of steps that it does.
CASES = {
    "chain of three": (bottleneck(57, 64, 64), "hopper_chain", 3),
    "gated products": (gated(515, 256, 1024, False), "hopper_gated", 2),
    "strided chain": (bottleneck(101, 48, 80, stride=2), "hopper_chain", 3),
    "chain without a tail": (bottleneck(51, 128, 0, has_tail=False), "hopper_chain", 2),
    "stem": (
        stem(3, 91, 64, "kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]"),
        "pooled_patch",
        2,
    ),
    "one stem": (
        stem(1, 60, 32, "kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1"),
        "pooled_patch",
        2,
    ),
    "mlp": (mlp(40001, 96, 384, 96), "hopper_chain", 2),
    "wide mlp": (mlp(33000, 176, 704, 192), "hopper_chain", 2),
    "few rows": (layer(5, 1304, 1003), "gemv", 1),
    "one short row": (layer(1, 72, 40), "gemv", 1),
    "gated halves": (gated(2050, 200, 2048, True), "hopper_gated", 2),
    "gated halves of one row": (gated(1, 2048, 4096, True), "hopper_gated", 2),
}

RUN = """
import sys, support, test_fused_steps as t
if support.gpu_count() == 0:
    raise SystemExit(77)
for name in sys.argv[1:]:
    print("case", name, flush=True)
    t.run_as_written(*t.with_numbers(t.CASES[name][0]), "gpu:0", precision="f16")
"""


class Plans(unittest.TestCase):
    def check_plans(self, names, **variables):
        result = subprocess.run(
            [sys.executable, "-c", RUN, *names],
            env=os.environ | variables | {"ONEDNN_VERBOSE": "plan"},
            cwd=os.path.dirname(__file__),
            capture_output=True,
            text=True,
        )
        if result.returncode == 77 or not re.search("name:.*H[12]00", result.stdout):
            self.skipTest("there is no Hopper under CUDA")
        self.assertEqual(result.returncode, 0, result.stderr)
        for name, plan in zip(names, result.stdout.split("case ")[1:], strict=True):
            with self.subTest(name):
                _, kernel, steps = CASES[name]
                self.assertIn(f"by {kernel}", plan)
                self.assertEqual(plan.count("and then:"), steps - 1)

    def test_on_the_mock(self):
        path = f"{package.BUILD}/tests/mock:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
        self.check_plans(list(CASES)[:2], ANYDNN_DEVICES="cuda", LD_LIBRARY_PATH=path)

    def test_on_a_card(self):
        self.check_plans(CASES, ANYDNN_DEVICES="cuda", ANYDNN_KERNEL_FALLBACK="off")

    def test_they_give_what_the_cpu_does_step_by_step(self):
        if [device.driver for device in support.anydnn.devices()[1:2]] != ["cuda"]:
            self.skipTest("there is no card under CUDA")
        for name, (graph, *_) in CASES.items():
            model, feeds = with_numbers(graph)
            sides = (run_as_written(model, feeds, d, precision="f16") for d in ("gpu:0", "cpu"))
            for found, expected in zip(*sides, strict=True):
                scale = np.abs(expected).mean(dtype=np.float64)
                assert_allclose(np.float32(found), expected, 1e-2, 2e-2 * scale, err_msg=name)
