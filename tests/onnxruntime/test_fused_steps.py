"""Hopper's kernels that only models reach, since they take several steps or constant weights."""

import os
import re
import subprocess
import sys
import unittest

import numpy as np
import onnx
import package
import support
from numpy.testing import assert_allclose
from onnxruntime import OrtValue, copy_tensors
from test_fusion import (
    quantised_convolution,
    quantised_network,
    run_as_written,
    through_bytes,
    with_numbers,
)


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


def stem(images, side, channels, pooling, taps=(5, 5), inputs=3):
    kernel = f"w_{channels}_{inputs}_{taps[0]}_{taps[1]}"
    return f"""g (float[{images}, {inputs}, {side}, {side + 6}] x)
        => (float16[{images}, H, W, {channels}] y) {{
        a = Conv<pads = [2, 2, 2, 2], strides = [2, 2]>(x, {kernel}, w_{channels})
        b = MaxPool<{pooling}>(a)  c = Conv(b, v_{channels}_{channels}_1_1)
        d = Transpose<perm = [0, 2, 3, 1]>(c)  y = Cast<to = 10>(d) }}"""


def separable(side, channels, outputs, taps, stride):
    pad = taps // 2
    return f"""g (float[33, {channels}, {side}, {side + 3}] x)
        => (float16[33, H, W, {outputs}] y) {{
        a = Conv<group = {channels}, pads = [{pad}, {pad}, {pad}, {pad}],
            strides = [{stride}, {stride}]>(x, d_{channels}_1_{taps}_{taps}, d_{channels})
        b = Relu(a)  c = Conv(b, w_{outputs}_{channels}_1_1, w_{outputs})
        e = Transpose<perm = [0, 2, 3, 1]>(c)  y = Cast<to = 10>(e) }}"""


def of_bytes(byte, images, width, first, *later):
    """Convolutions that each take the one before, as a QDQ file has them. The second is added to
    an input."""
    body, source = [through_bytes("x", "i", "s"), through_bytes("r", "j", "u")], "i"
    for name, scale, (shape, settings) in zip("abc", "tuv", (first, *later), strict=False):
        body.append(quantised_convolution(source, name, shape, settings))
        body.append(f"{name}4 = Add({name}3, j)" if name == "b" else f"{name}4 = Relu({name}3)")
        body.append(through_bytes(f"{name}4", source := name, scale))
    wide = later[0][0].split("_")[0]
    return f"""g (float[{images}, 57, 57, {width}] x0, float[{images}, 57, 57, {wide}] r0)
        => ({byte}[{images}, 57, 57, C] y, {byte}[{images}, 57, 57, {wide}] w)
        <float small = {{0.03}}, float s = {{0.017}}, float t = {{0.21}}, float u = {{1.3}},
         float v = {{17.7}}, {byte} z = {{0}}> {{
        x = Transpose<perm = [0, 3, 1, 2]>(x0)  r = Transpose<perm = [0, 3, 1, 2]>(r0)
        {" ".join(body)}
        y = Transpose<perm = [0, 2, 3, 1]>({source}q)  w = Transpose<perm = [0, 2, 3, 1]>(bq) }}"""


PADDED = "pads = [1, 1, 1, 1]"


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


def normalised(rows, inputs, outputs, norm):
    return f"""g (float[{rows}, {inputs}] x, float[{rows}, {outputs}] r)
        => (float[{rows}, {outputs}] y, float[{rows}, {outputs}] c) {{
        a = MatMul(x, w_{inputs}_{outputs})  b = Add(a, b_{outputs})  c = Add(b, r)
        y = {norm}(c, s_{outputs}) }}"""


def folded(rows, width, norm, is_residual):
    """A norm between products, whose result may also be added to a later one."""
    shift = f", t_{width}" if norm == "LayerNormalization" else ""
    last = f"e = MatMul(h, d_48_{width})  f = Add(e, d_{width})  y = Add(f, n)"
    return f"""g (float[{rows}, 64] x, float[{rows}, {width}] r) => (float[{rows}, N] y) {{
        a = MatMul(x, w_64_{width})  c = Add(a, r)  n = {norm}(c, s_{width}{shift})
        m = MatMul(n, v_{width}_48)  h = Add(m, v_48)
        {last if is_residual else "y = Relu(h)"} }}"""


def weights(name, inputs, outputs, bits):
    if not bits:
        return f"{name} = Identity({name}_{inputs}_{outputs})"
    form = "axis = 0, block_size = 64"
    return f"""{name}0 = Abs({name}s_{inputs // 64}_{outputs})  {name}1 = Add({name}0, least_1)
        {name}2 = QuantizeLinear<{form}, output_dtype = {22 if bits == 4 else 3}>
            ({name}_{inputs}_{outputs}, {name}1)
        {name} = DequantizeLinear<{form}>({name}2, {name}1)"""


def gated(rows, width, hidden, is_split, bits=None):
    if is_split:
        products = f"""{weights("w", width, 2 * hidden, bits)}  p = MatMul(x, w)
            q = Add(p, b_{2 * hidden})  a, b = Split<axis = 1, num_outputs = 2>(q)"""
    else:
        products = f"""{weights("g", width, hidden, bits)}  a = MatMul(x, g)
            {weights("v", width, hidden, bits)}  b = MatMul(x, v)"""
    return f"""g (float[{rows}, {width}] x) => (float16[{rows}, {hidden}] y) {{
        {products}  s = Sigmoid(a)  t = Mul(a, s)  u = Mul(t, b)  y = Cast<to = 10>(u) }}"""


def normalised_source(rows, width, hidden, norm, bits):
    return f"""g (float16[{rows}, {width}] h) => (float16[{rows}, {hidden}] y) {{
        f = Cast<to = 1>(h)  x = {norm}(f, s_{width})
        {weights("g", width, hidden, bits)}  a = MatMul(x, g)
        {weights("v", width, hidden, bits)}  b = MatMul(x, v)
        s = Sigmoid(a)  t = Mul(s, b)  y = Cast<to = 10>(t) }}"""


def rotated(rows, width, heads, size, bits=None):
    both, angles = 3 * heads * size, f"cos_{rows}_1_{size // 2}, sin_{rows}_1_{size // 2}"
    return f"""g (float[{rows}, 1, {width}] x) => (float[{rows}, {heads}, 1, 1] y)
        <int64[4] split = {{0, {3 * heads}, 1, {size}}}> {{
        {weights("w", width, both, bits)}  p = MatMul(x, w)  a = Add(p, b_{both})
        r = Reshape(a, split)  q0, k0, v = Split<axis = 1, num_outputs = 3>(r)
        q = RotaryEmbedding(q0, {angles})  k = RotaryEmbedding(k0, {angles})
        t = Transpose<perm = [0, 1, 3, 2]>(k)
        s = MatMul(q, t)  sv = MatMul(v, t)  y = Add(s, sv) }}"""


def rotated_rows(batch, length, width, heads, size, settings=""):
    """The values are read as the product left them."""
    n, half = heads * size, size // 2
    angles = f"cos_{batch}_{length}_{half}, sin_{batch}_{length}_{half}"
    form = f"num_heads = {heads}{settings}"
    return f"""g (float[{batch}, {length}, {width}] x) => (float16[{batch}, {length}, {n}] y) {{
        p = MatMul(x, w_{width}_{3 * n})  a = Add(p, b_{3 * n})
        q0, k0, v = Split<axis = 2, num_outputs = 3>(a)
        q = RotaryEmbedding<{form}>(q0, {angles})  k = RotaryEmbedding<{form}>(k0, {angles})
        s = Attention<q_num_heads = {heads}, kv_num_heads = {heads}, scale = {0.4 / width}>(q, k, v)
        y = Cast<to = 10>(s) }}"""


def prompt_into_cache(length, heads, size):
    n, angles = heads * size, f"1_{length}_{size // 2}"
    cache = f"float16[1, {heads}, {length + 9}, {size}]"
    return f"""g (float16[1, {length}, 264] x, {cache} keys, {cache} values)
        => ({cache} y, {cache} z) <int64[1] at = {{5}}, int64[4] split = {{0, 0, -1, {size}}}> {{
        w = Cast<to = 10>(w_264_{2 * n})  p = MatMul(x, w)  r = Reshape(p, split)
        t = Transpose<perm = [0, 2, 1, 3]>(r)  k0, v = Split<axis = 1, num_outputs = 2>(t)
        c = Cast<to = 10>(cos_{angles})  s = Cast<to = 10>(sin_{angles})
        k = RotaryEmbedding(k0, c, s)
        y = TensorScatter(keys, k, at)  z = TensorScatter(values, v, at) }}"""


def self_attention(batch, length, width, heads, size, settings="", mask=""):
    n = heads * size
    products = [f"{o}0 = MatMul(x, {o}_{width}_{n})  {o} = Add({o}0, {o}_{n})" for o in "qkv"]
    ports = f"float[{batch}, {length}, {width}] x" + (f", float[{mask}] m" if mask else "")
    return f"""g ({ports}) => (float16[{batch}, {length}, {n}] y) {{ {" ".join(products)}
        a = Attention<q_num_heads = {heads}, kv_num_heads = {heads}, scale = 0.005{settings}>
            (q, k, v{", m" if mask else ""})  y = Cast<to = 10>(a) }}"""


def interleaved_heads(batch, length, width, heads, size):
    """Each head's query, key and value lie together."""
    return f"""g (float[{batch}, {length}, {width}] x) => (float16[{batch}, {heads}, S, {size}] y)
        <int64[4] split = {{0, 0, {heads}, {3 * size}}}> {{
        p = MatMul(x, w_{width}_{3 * heads * size})  r = Reshape(p, split)
        t = Transpose<perm = [0, 2, 1, 3]>(r)  v, q, k = Split<axis = 3, num_outputs = 3>(t)
        a = Attention<scale = 0.005>(q, k, v)  y = Cast<to = 10>(a) }}"""


CAUSAL = ", is_causal = 1"

# Each with the kernel, and the number of steps that it does.
CASES = {
    "chain of three": (bottleneck(57, 64, 64), "hopper_chain", 3),
    "gated products": (gated(515, 256, 1024, False), "hopper_gated", 2),
    "folded layer norm": (folded(4001, 776, "LayerNormalization", True), "hopper_moments", 2),
    "causal attention": (self_attention(41, 77, 200, 10, 64, CAUSAL), "projected_attention", 2),
    "rotated rows": (rotated_rows(3, 201, 136, 4, 64), "hopper_block_maps", 2),
    "rotated neighbours": (
        rotated_rows(16, 250, 2048, 8, 64, ", interleaved = 1"),
        "hopper_block_maps",
        2,
    ),
    "rotated heads of 80": (rotated_rows(20, 300, 1024, 6, 80), "hopper_block_maps", 2),
    "prompt into a cache": (prompt_into_cache(333, 8, 64), "hopper_block_maps", 2),
    "one round of heads": (self_attention(11, 128, 256, 12, 64), "projected_attention", 2),
    "masked attention": (
        self_attention(45, 120, 384, 12, 32, mask="45, 1, 120, 120"),
        "projected_attention",
        2,
    ),
    "attention in windows": (
        self_attention(301, 49, 96, 3, 32, mask="1, 3, 49, 49"),
        "projected_attention",
        2,
    ),
    "interleaved heads": (interleaved_heads(67, 50, 320, 5, 64), "projected_attention", 2),
    "folded RMS norm": (folded(20000, 512, "RMSNormalization", False), "hopper_moments", 2),
    "strided chain": (bottleneck(101, 48, 80, stride=2), "hopper_chain", 3),
    "chain without a tail": (bottleneck(83, 64, 0, has_tail=False), "hopper_chain", 2),
    "stem": (
        stem(3, 91, 64, "kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]"),
        "hopper_stem",
        2,
    ),
    "one stem": (
        stem(1, 60, 32, "kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1"),
        "hopper_stem",
        2,
    ),
    "wide stem": (
        stem(2, 300, 72, "kernel_shape = [3, 2], strides = [2, 2]", (7, 4), inputs=4),
        "hopper_stem",
        2,
    ),
    "stem of bytes": (quantised_network(9, 70, 7, 0, "int8"), "hopper_stem", 2),
    "stem with a zero point": (quantised_network(2, 45, 3, 77, "uint8", False), "hopper_stem", 1),
    "gated products of 4 bits": (gated(5, 1024, 1000, False, 4), "quantized_gated", 2),
    "gated row of 4 bits": (gated(1, 1984, 1004, False, 4), "gemv", 2),
    "gated rows of 8 bits": (gated(3, 576, 256, True, 8), "gemv", 2),
    "norm before a gate": (normalised_source(2, 776, 1001, "LayerNormalization", None), "gemv", 3),
    "norm before 4 bits": (normalised_source(1, 2048, 4096, "RMSNormalization", 4), "gemv", 3),
    "rotation": (rotated(3, 520, 5, 48), "gemv", 2),
    "rotation of 4 bits": (rotated(1, 512, 4, 64, 4), "gemv", 2),
    "gated halves of 8 bits": (gated(11, 512, 8704, True, 8), "quantized_gated", 2),
    "layer norm of slices": (normalised(100, 4096, 520, "LayerNormalization"), "product_and", 2),
    "one row's slices": (normalised(1, 8192, 2048, "RMSNormalization"), "product_and_norm", 2),
    "sixteen rows": (layer(15, 2048, 520), "gemv", 1),
    "chain of bytes": (
        of_bytes("int8", 7, 48, ("64_48_3_3", PADDED), ("256_64_1_1", ""), ("80_256_1_1", "")),
        "hopper_chain",
        3,
    ),
    "chain of unsigned bytes": (
        of_bytes("uint8", 5, 64, ("96_64_3_3", PADDED), ("192_96_1_1", ""), ("128_192_1_1", "")),
        "hopper_chain",
        3,
    ),
    "separable": (separable(57, 144, 21, 3, 1), "separable", 2),
    "strided separable": (separable(130, 32, 16, 3, 2), "separable", 2),
    "separable of bytes": (
        of_bytes("uint8", 30, 144, ("144_1_3_3", f"group = 144, {PADDED}"), ("24_144_1_1", "")),
        "separable",
        2,
    ),
    "mlp": (mlp(40001, 96, 384, 96), "hopper_chain", 2),
    "wide mlp": (mlp(33000, 176, 704, 192), "hopper_chain", 2),
    "few rows": (layer(5, 1304, 1003), "gemv", 1),
    "one short row": (layer(1, 72, 40), "gemv", 1),
    "gated halves": (gated(2050, 200, 2048, True), "hopper_gated", 2),
    "gated halves of one row": (gated(1, 2048, 4096, True), "hopper_gated", 2),
}


def run_case(name, device):
    """On a GPU, caches are updated in place."""
    model, feeds = with_numbers(CASES[name][0])
    if device == "cpu" or "keys" not in feeds:
        return run_as_written(model, feeds, device, precision="f16")
    session = support.whole_session(model.SerializeToString(), device, precision="f16")
    vendor = support.anydnn.onnxruntime.register()[0].device.vendor_id
    binding = session.io_binding()
    binding.bind_cpu_input("x", feeds["x"])
    for old, new in ("keys", "y"), ("values", "z"):
        given = feeds[old]
        cache = OrtValue.ortvalue_from_shape_and_type(given.shape, given.dtype, "gpu", 0, vendor)
        copy_tensors([OrtValue.ortvalue_from_numpy(given)], [cache])
        binding.bind_ortvalue_input(old, cache)
        binding.bind_ortvalue_output(new, cache)
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


RUN = """
import sys, support, test_fused_steps as t
if support.gpu_count() == 0:
    raise SystemExit(77)
for name in sys.argv[1:]:
    print("case", name, flush=True)
    t.run_case(name, "gpu:0")
"""


class Plans(unittest.TestCase):
    def require_cuda(self):
        if [device.driver for device in support.anydnn.devices()[1:2]] != ["cuda"]:
            self.skipTest("there is no card under CUDA")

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
        self.check_plans(list(CASES)[:5], ANYDNN_DEVICES="cuda", LD_LIBRARY_PATH=path)

    def test_on_a_card(self):
        self.check_plans(CASES, ANYDNN_DEVICES="cuda", ANYDNN_KERNEL_FALLBACK="off")

    def test_a_folded_norm_takes_any_rows_of_f16(self):
        if support.gpu_count() == 0:
            self.skipTest("there is no GPU")
        graph = folded(4001, 776, "LayerNormalization", False).replace("float[", "float16[")
        model, feeds = with_numbers(graph)
        for constant in model.graph.initializer:
            values = np.float16(onnx.numpy_helper.to_array(constant))
            constant.CopyFrom(onnx.numpy_helper.from_array(values, constant.name))
        rows = feeds["r"]
        feeds["x"][:] = 0
        rows[0] += 300
        rows[1], rows[2] = 77.7, 0
        rows[3] = (rows[3] - 1) * 60000
        rows[4] *= 1e-3
        rows[5, 0] = rows[6, 700] = 3000
        rows[7, 9] = np.inf
        (found,) = run_as_written(model, feeds, "gpu:0")

        of = {c.name: np.float64(onnx.numpy_helper.to_array(c)) for c in model.graph.initializer}
        with np.errstate(invalid="ignore"):
            x = rows - rows.mean(1, np.float64, keepdims=True)
            x = x / np.sqrt(x.var(1, keepdims=True) + 1e-5) * of["s_776"] + of["t_776"]
        expected = np.maximum(x @ of["v_776_48"] + of["v_48"], 0)
        assert_allclose(found, expected, 2e-3, 0.02 * np.nanstd(x @ of["v_776_48"]))

    def test_a_nan_reaches_only_the_queries_that_see_it(self):
        self.require_cuda()
        model, feeds = with_numbers(CASES["causal attention"][0])
        for precision in "f16", "bf16":
            feeds["x"][[3, 40], [0, 70], 5] = 1
            (expected,) = run_as_written(model, feeds, "gpu:0", precision=precision)
            self.assertTrue(np.isfinite(expected).all())
            feeds["x"][[3, 40], [0, 70], 5] = expected[3] = expected[40, 70:] = np.nan
            (found,) = run_as_written(model, feeds, "gpu:0", precision=precision)
            assert_allclose(found, expected, 1e-2, 0.05)

    def test_few_rows_by_quantised_weights_keep_f32_sums(self):
        self.require_cuda()
        rng = np.random.default_rng(1)
        for kind, block, precision, rows in (
            ("UINT4", 32, "f16", 1),
            ("INT4", 64, "f16", 3),
            ("INT4", 128, "f16", 1),
            ("UINT4", 128, "bf16", 2),
            ("INT8", 32, "f16", 1),
            ("UINT8", 64, "bf16", 1),
        ):
            code = getattr(onnx.TensorProto, kind)
            steps = 2 ** int(kind[-1])
            codes = rng.integers(steps, size=(1024, 200)) - (kind[0] == "I") * steps // 2
            scales = rng.integers(128, 256, (1024 // block, 200)) / np.float32(256)
            x = rng.integers(-255, 256, (rows, 1024)) * 2.0 ** rng.integers(-16, -4, 1024)
            model = support.parse(
                f"""g (float[{rows}, 1024] x) => (float[{rows}, 200] y) {{
                w = DequantizeLinear<axis = 0, block_size = {block}>(q, s)  y = MatMul(x, w) }}""",
                23,
            )
            stored = codes.astype(onnx.helper.tensor_dtype_to_np_dtype(code))
            for name, values in ("q", stored), ("s", np.float32(scales)):
                model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
            (found,) = run_as_written(model, {"x": np.float32(x)}, "gpu:0", precision=precision)
            expected = x @ (codes * scales.repeat(block, 0))
            with self.subTest(kind=kind, block=block):
                assert_allclose(found, expected, 0, 5e-5 * np.abs(expected).max())

    def test_they_give_what_the_cpu_does_step_by_step(self):
        self.require_cuda()
        for name in CASES:
            for found, expected in zip(run_case(name, "gpu:0"), run_case(name, "cpu"), strict=True):
                slack = 2e-2 * np.abs(expected).mean(dtype=np.float64)
                if expected.itemsize == 1:  # a tie may fall the other way
                    self.assertLess(np.mean(found != expected), 1e-3, name)
                    slack = 2
                assert_allclose(np.float32(found), expected, 1e-2, slack, err_msg=name)
