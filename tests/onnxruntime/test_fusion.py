"""Fused graphs give what unfused ones do, in as few steps as they should take."""

import itertools
import os
import re
import subprocess
import sys
import unittest

import numpy as np
import onnx
import onnxruntime
import support
from numpy.testing import assert_allclose
from random_graphs import Graph
from support import anydnn

AS_WRITTEN = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL


def run_as_written(model, feeds, device=None, **settings):
    """On anydnn, or without a device, on the CPU provider."""
    options = support.whole_options() if device else support.quiet_options()
    options.graph_optimization_level = AS_WRITTEN
    options.intra_op_num_threads = 1
    if device:
        session = anydnn.onnxruntime.session(
            model.SerializeToString(), options, device=device, **settings
        )
    else:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
    return session.run(None, feeds)


class RandomGraphs:
    def graphs(self, share=1):
        for seed in range(
            max(1, round(self.count * share * float(os.environ.get("ANYDNN_TEST_SCALE", 1))))
        ):
            yield seed, Graph(seed, 4 + seed % 20)

    def assert_agree(self, seed, found, expected, tolerance):
        for x, y in zip(found, expected, strict=True):
            assert_allclose(x, y, tolerance, tolerance, strict=True, err_msg=f"seed {seed}")

    def test_fused_and_unfused_agree_with_the_cpu_provider(self):
        for seed, g in self.graphs():
            # A value that is an output is stored, so nothing is fused across it.
            for outputs in g.outputs, g.values[1:]:
                model = g.model(outputs)
                found = run_as_written(model, g.feeds, self.device)
                self.assert_agree(seed, found, run_as_written(model, g.feeds), 1e-4)

    def test_a_narrow_precision_stays_near(self):
        for seed, g in self.graphs(0.25):
            model = g.model(g.outputs)
            found = run_as_written(model, g.feeds, self.device, precision="f16")
            self.assert_agree(seed, found, run_as_written(model, g.feeds), 3e-2)


class OnCpu(RandomGraphs, support.OnCpu):
    count = 400


class OnGpu(RandomGraphs, support.OnGpu):
    count = 3


BLOCK = """g (float[2, 64, 8, 8] x) => (float[2, 64, 1, 1] y) {
    a = Conv(x, w_16_64_1_1)  b = BatchNormalization(a, g_16, h_16, i_16, j_16)  c = Relu(b)
    d = Conv<pads = [1, 1, 1, 1]>(c, w_16_16_3_3, k_16)  e = Relu(d)
    f = Conv(e, w_64_16_1_1, k_64)  g = Add(f, x)  h = Relu(g)  y = GlobalAveragePool(h) }"""


def heads(name, order):
    return f"""{name}0 = MatMul(x, {name}_32_32)  {name}1 = Add({name}_32, {name}0)
    {name}2 = Reshape({name}1, split)  {name} = Transpose<perm = {order}>({name}2)"""


def norm(x, y):
    return f"""{y}0 = ReduceMean({x}, last)  {y}1 = Sub({x}, {y}0)  {y}2 = Pow({y}1, two)
    {y}3 = ReduceMean({y}2, last)  {y}4 = Add({y}3, epsilon)  {y}5 = Sqrt({y}4)
    {y}6 = Div({y}1, {y}5)  {y}7 = Mul({y}6, {y}scale_32)  {y} = Add({y}7, {y}shift_32)"""


LAYER = f"""g (float[2, 6, 32] x, float[2, 1, 1, 6] mask) => (float[2, 6, 32] y)
    <int64[4] split = {{0, 0, 4, 8}}, int64[3] join = {{0, 0, 32}}, int64[1] last = {{-1}},
     float one = {{1}}, float two = {{2}}, float half = {{0.5}}, float root = {{1.4142135}},
     float epsilon = {{0.00001}}> {{
    {heads("q", [0, 2, 1, 3])}  {heads("k", [0, 2, 3, 1])}  {heads("v", [0, 2, 1, 3])}
    s0 = MatMul(q, k)  s1 = Div(s0, two)  s2 = Add(s1, mask)  p = Softmax(s2)  a0 = MatMul(p, v)
    a1 = Transpose<perm = [0, 2, 1, 3]>(a0)  a2 = Reshape(a1, join)  a3 = MatMul(a2, o_32_32)
    a4 = Add(a3, o_32)  a5 = Add(a4, x)  {norm("a5", "n")}
    f0 = MatMul(n, up_32_64)  f1 = Add(f0, up_64)  f2 = Div(f1, root)  f3 = Erf(f2)
    f4 = Add(f3, one)
    f5 = Mul(f1, f4)  f6 = Mul(f5, half)  f7 = MatMul(f6, down_64_32)  f8 = Add(f7, down_32)
    f9 = Add(f8, n)  {norm("f9", "y")} }}"""

ROTATED = """g (float[1, 6, 32] x) => (float[1, 6, 32] y) {
    q0 = MatMul(x, q_32_32)  q = RotaryEmbedding<num_heads = 4>(q0, cos_1_6_4, sin_1_6_4)
    k0 = MatMul(x, k_32_16)  k = RotaryEmbedding<num_heads = 2>(k0, cos_1_6_4, sin_1_6_4)
    v0 = MatMul(x, v_32_16)  v = Add(v0, v_16)
    a = Attention<q_num_heads = 4, kv_num_heads = 2>(q, k, v)  y = MatMul(a, o_32_32) }"""

SCALED = """g (float[1, 6, 32] x) => (float[1, 6, 32] y) <float eighth = {0.125}> {
    q0 = MatMul(x, q_32_32)  q = Mul(q0, eighth)  k = MatMul(x, k_32_32)  v = MatMul(x, v_32_32)
    y = Attention<q_num_heads = 4, kv_num_heads = 4, scale = 1.0>(q, k, v) }"""

LOOKUPS = """g (int64[5] i) => (float[5, 4] y) {
    a = Gather(a_3_4, i)  b = Gather(b_3_4, i)  y = Add(a, b) }"""

BRANCHES = """g (float[1, 16, 4, 4] x) => (float[1, 16, 4, 4] y) {
    a = Conv(x, a_16_16_1_1)  b = Sigmoid(a)  c = Mul(a, b)  d = Conv(x, d_16_16_1_1)
    e = Concat<axis = 1>(c, d)  y = Conv(e, w_16_32_1_1) }"""

QUANTISED = """g (uint8[5, 32] x) => (uint8[5, 16] y) <float s = {0.125}, uint8 z = {100}> {
    a = DequantizeLinear(x, s, z)  q = Cast<to = 3>(w_32_16)  w = DequantizeLinear(q, s)
    b = MatMul(a, w)  c = Relu(b)  y = QuantizeLinear(c, s, z) }"""


def through_bytes(x, y, scale):
    return f"{y}q = QuantizeLinear({x}, {scale}, z)  {y} = DequantizeLinear({y}q, {scale}, z)"


def quantised_convolution(x, y, shape, settings=""):
    outputs = shape.split("_")[0]
    return f"""{y}0 = Mul({y}s_{outputs}, small)
        {y}1 = QuantizeLinear<axis = 0, output_dtype = 3>({y}w_{shape}, {y}0)
        {y}2 = DequantizeLinear<axis = 0>({y}1, {y}0)
        {y}3 = Conv{settings and f"<{settings}>"}({x}, {y}2, {y}b_{outputs})"""


def quantised_network(images, side, taps, zero, byte, pools=True):
    """A stem and a residual block, with each value through bytes as a QDQ file has them."""
    convolution = quantised_convolution
    pooling = "MaxPool<kernel_shape = [3, 3], strides = [2, 2]>" if pools else "Identity"
    return f"""g (float[{images}, 3, {side}, {side}] x) => (float[{images}, H, W, 64] y)
        <float small = {{0.03}}, float s = {{0.017}}, float t = {{0.21}}, float u = {{1.3}},
         float v = {{7.7}}, float low = {{0}}, float high = {{600}}, {byte} z = {{{zero}}}> {{
        {through_bytes("x", "i", "s")}
        {convolution("i", "a", f"32_3_{taps}_{taps}", "pads = [1, 2, 2, 1], strides = [2, 2]")}
        {through_bytes("a3", "a", "t")}  r = Relu(a)  {through_bytes("r", "b", "t")}
        p = {pooling}(b)  {through_bytes("p", "c", "t")}
        {convolution("c", "d", "32_32_3_3", "pads = [1, 1, 1, 1]")}
        {through_bytes("d3", "d", "u")}  l = Clip(d, low, high)  {through_bytes("l", "e", "u")}
        {convolution("e", "f", "64_32_1_1")}  {through_bytes("f3", "f", "v")}
        {convolution("c", "h", "64_32_1_1")}  {through_bytes("h3", "h", "u")}
        sum = Add(f, h)  {through_bytes("sum", "k", "v")}
        y = Transpose<perm = [0, 2, 3, 1]>(k) }}"""


WEIGHTS_ONLY = """g (float[5, 64] x) => (float[5, 16] y) {
    q = QuantizeLinear<axis = 0, block_size = 32, output_dtype = 22>(w_64_16, s_2_16)
    w = DequantizeLinear<axis = 0, block_size = 32>(q, s_2_16)
    y = MatMul(x, w) }"""

# As a model in PyTorch unpacks them.
NIBBLES = """g (float[5, 64] x) => (float[5, 16] y) <float s = {0.02}, uint8 mask = {15},
    uint8 four = {4}, float eight = {8}, int64[3] groups = {16, 2, 32}, int64[2] whole = {16, 64}> {
    bytes = QuantizeLinear(w_16_32_1, s)
    low = BitwiseAnd(bytes, mask)  high = BitShift<direction = "RIGHT">(bytes, four)
    both = Concat<axis = 2>(low, high)  codes = Reshape(both, groups)  reals = Cast<to = 1>(codes)
    centred = Sub(reals, eight)  scaled = Mul(centred, s_16_2_1)  w = Reshape(scaled, whole)
    y = Gemm<transB = 1>(x, w) }"""

SHORTCUT = """g (float[5, 12] x) => (float[5, 16] y) {
    a = MatMul(x, a_12_7)  b = MatMul(a, b_7_9)  c = MatMul(b, c_9_16)
    d = MatMul(x, d_12_16)  y = Add(c, d) }"""

CENTRED = """g (float[6, 5] x) => (float[6, 5] y) <int64[1] first = {0}> {
    mean = ReduceMean(x, first)  c = Sub(x, mean)  squares = Mul(c, c)
    variance = ReduceMean(squares, first)  y = Div(c, variance) }"""

REARRANGED = """g (float[6, 5] x) => (float[4, 6] y, float[6, 3] z) {
    a = MatMul(x, w_5_4)  y = Transpose(a)  z = MatMul(a, v_4_3) }"""

MAXIMA = """g (float16[64, 33] x) => (int64[64, 1] y) <int64[1] last = {1}> {
    square = Mul(x, x)  a = Add(square, x)  most = ReduceMax(a, last)  is_most = Equal(a, most)
    ones = Cast<to = 7>(is_most)  y = ReduceMax(ones, last) }"""

WITH_STATISTICS = """g (float[6, 40] x)
    => (float[6, 40] y, float[6, 1] mean, float[6, 1] r, float16[6, 40] h) {
    y, mean, r = LayerNormalization(x, s_40)  h = Cast<to = 10>(y) }"""

NORM_GRADIENT = """g (float[6, 40] dy, float[6, 40] x) => (float[6, 40] dx) <int64[1] last = {1}> {
    p = Mul(dy, x)  a = ReduceSum(dy, last)  b = ReduceSum(p, last)
    along = Mul(x, b)  centred = Sub(dy, a)  dx = Sub(centred, along) }"""

TWO_SUMS = """g (float[1, 4] x, float[1, 4] w) => (float[1, 1] a, float[1, 1] b) {
    p = Mul(x, w)  a = ReduceSum(x)  b = ReduceSum(p) }"""

# The library reads ONEDNN_VERBOSE once, so the plans come from a process of their own.
RUN = """
import sys, test_fusion
for graph in sys.stdin:
    test_fusion.run_as_written(*test_fusion.with_numbers(graph), "cpu")
    print("end", flush=True)
"""


def with_numbers(graph):
    """A model and its inputs. A name such as w_3_4 is a constant of that shape."""
    model, rng = support.parse(graph, 24), np.random.default_rng(1)
    for name in sorted(set(re.findall(r"\b[a-z]+(?:_\d+)+", graph))):
        dims = [int(n) for n in name.split("_")[1:]]
        values = rng.uniform(0.5, 1, dims) if len(dims) == 1 else rng.normal(0, 0.6, dims)
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(values.astype(np.float32), name)
        )
    feeds = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        values = rng.uniform(0, 2, [d.dim_value for d in tensor.shape.dim])
        feeds[value.name] = values.astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return model, feeds


class Steps(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.planner = subprocess.Popen(
            [sys.executable, "-c", RUN],
            env=os.environ | {"ONEDNN_VERBOSE": "plan", "ANYDNN_DEVICES": "none"},
            cwd=os.path.dirname(__file__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        cls.addClassCleanup(cls.planner.communicate)

    def plan_of(self, graph):
        model, feeds = with_numbers(graph)
        found, expected = run_as_written(model, feeds, "cpu"), run_as_written(model, feeds)
        for x, y in zip(found, expected, strict=True):
            assert_allclose(x, y, 1e-3, 1e-3)
        return self.listing_of(graph)

    def listing_of(self, graph):
        print(graph.replace("\n", " "), file=self.planner.stdin, flush=True)
        return "".join(itertools.takewhile(lambda line: line != "end\n", self.planner.stdout))

    def steps_of(self, graph):
        """But for the copies that the CPU's products make of their operands."""
        steps = re.findall(r"task (\d+) by \w+: (\w+)", self.plan_of(graph))
        return [kind for i, (task, kind) in enumerate(steps) if i == 0 or task != steps[i - 1][0]]

    def test_a_residual_block_is_its_convolutions(self):
        self.assertEqual(self.steps_of(BLOCK), [*3 * ["contract"], "reduce"])

    def test_a_transformer_layer_is_seven_steps(self):
        expected = ["contract", "attention", "contract", "reduce", "contract", "contract", "reduce"]
        self.assertEqual(self.steps_of(LAYER), expected)

    def test_scaled_queries_join_the_other_projections(self):
        self.assertEqual(self.steps_of(SCALED)[:2], ["contract", "attention"])

    def test_projections_are_joined_before_their_rotation(self):
        self.assertEqual(
            self.steps_of(ROTATED), ["contract", "map", "map", "attention", "contract"]
        )

    def test_dequantised_weights_stay_packed(self):
        for graph in WEIGHTS_ONLY, NIBBLES:
            self.assertRegex(self.plan_of(graph), r"by vector_quantized(.*\n)+.*:u4\[")

    def test_a_cheap_shared_value_is_not_stored(self):
        self.assertEqual(self.steps_of(CENTRED), ["reduce", "reduce", "map"])

    def test_a_norm_gives_its_statistics_and_a_narrow_copy(self):
        self.assertEqual(self.steps_of(WITH_STATISTICS), ["reduce"])

    def test_an_infinite_mean_stays_so_beside_its_norm(self):
        model, feeds = with_numbers(WITH_STATISTICS)
        feeds["x"][2, 7] = -np.inf
        self.assertEqual(run_as_written(model, feeds, "cpu")[1][2, 0], -np.inf)

    def test_the_gradient_of_a_norm_is_one_step(self):
        self.assertEqual(self.steps_of(NORM_GRADIENT), ["reduce"])

    def test_a_sum_that_overflows_spares_the_one_beside_it(self):
        self.assertEqual(self.steps_of(TWO_SUMS), ["reduce"])
        x, w = np.float32([[[2**127, 2**127, -(2**127), 1e-30]], [[0, 0, 0, 1e-7]]])
        a, b = run_as_written(support.parse(TWO_SUMS), {"x": x, "w": w}, "cpu")
        assert_allclose([a.item(), b.item()], [2.0**127, 1e-37], 1e-6)

    def test_an_element_equals_its_maximum(self):
        self.assertTrue(run_as_written(*with_numbers(MAXIMA), "cpu")[0].all())

    def test_a_rearranged_output_is_not_copied(self):
        self.assertEqual(self.steps_of(REARRANGED), ["contract", "contract"])

    def test_the_same_indices_are_checked_once(self):
        self.assertEqual(self.steps_of(LOOKUPS), ["reduce", "map"])

    def test_the_arena_is_within_a_tenth_of_what_is_alive_at_once(self):
        pattern = r"outputs,@\d+: (\d+) bytes at scratch \+ (\d+) for tasks (\d+) to (\d+)"
        for graph in BLOCK, LAYER:
            found = np.array(re.findall(pattern, self.plan_of(graph)), int)
            sizes, offsets, firsts, lasts = found.T
            peak = max(sizes[(firsts <= task) & (task <= lasts)].sum() for task in firsts)
            self.assertLess(peak, sizes.sum())
            self.assertLessEqual(max(offsets + sizes), 1.1 * peak)

    def test_the_parts_of_a_concatenation_are_written_in_place(self):
        self.assertEqual(self.steps_of(BRANCHES), 3 * ["contract"])

    def test_a_quantised_product_reads_bytes(self):
        self.assertEqual(self.steps_of(QUANTISED), ["contract"])
        self.assertRegex(self.plan_of(QUANTISED), r"reads @\d+:u8.*\n.*reads @\d+:s8")

    def test_a_quantised_network_stores_only_bytes_and_never_divides_sums(self):
        for zero, byte in (0, "int8"), (-21, "int8"), (77, "uint8"):
            graph = quantised_network(2, 30, 5, zero, byte)
            model, feeds = with_numbers(graph)
            found, expected = (run_as_written(model, feeds, d)[0] for d in ("cpu", None))
            # A tie that falls the other way moves what follows by a step or so.
            self.assertLess(np.mean(found != expected), 0.01)
            self.assertLess(np.abs(found - expected).max(), 2.1 * 7.7)
            self.assertGreater(len(np.unique(expected)), 50)
            plan = self.listing_of(graph)
            self.assertEqual(len(re.findall(r"store @\d+:f32", plan)), 1)
            self.assertEqual(plan.count("= div"), 1)

    def test_a_shortcut_follows_the_product_that_shares_its_source(self):
        products = re.findall(r"contract \S+ of (\d+)", self.plan_of(SHORTCUT))
        self.assertEqual(products, ["12", "12", "7", "9"])
