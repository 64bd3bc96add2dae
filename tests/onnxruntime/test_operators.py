"""What ONNX's node tests leave out, against the CPU provider."""

import itertools

import numpy as np
import support
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from test_fusion import run_as_written

MICROSOFT = "com.microsoft"
rng = np.random.default_rng(1)


def reals(*dims, scale=1):
    return rng.uniform(-scale, scale, dims).astype(np.float32)


def integers(dtype, *dims):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, dims, dtype, endpoint=True)


def model_of(op, inputs, types, constants=(), domain="", **attributes):
    """A model of one node, and its feeds. `constants` has the numbers of inputs."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    outputs = [f"y{i}" if dtype else "" for i, dtype in enumerate(types)]
    given = {n: np.asarray(x) for n, x in zip(names, inputs, strict=True) if n}
    fixed = [numpy_helper.from_array(given.pop(names[i]), names[i]) for i in constants if names[i]]

    def describe(name, dtype, shape=None):
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
        )

    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain=domain, **attributes)],
        "g",
        [describe(name, x.dtype, x.shape) for name, x in given.items()],
        [describe(name, dtype) for name, dtype in zip(outputs, types, strict=True) if name],
        fixed,
    )
    imports = [helper.make_opsetid("", 20), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=imports), given


class Operators:
    def cases(self, *choices):
        """A GPU, which compiles for each, takes the last."""
        every = list(itertools.product(*choices))
        return every if self.device == "cpu" else every[-1:]

    def check(self, op, inputs, types="f", tolerance=1e-4, **settings):
        model, feeds = model_of(op, inputs, types, **settings)
        found, expected = run_as_written(model, feeds, self.device), run_as_written(model, feeds)
        for x, y in zip(found, expected, strict=True):
            assert_allclose(x, y, tolerance, tolerance, strict=True, err_msg=f"{op} {settings}")

    def test_group_query_attention(self):
        for (batch, past, new), is_packed, rotary, window in self.cases(
            [(2, 0, 5), (1, 4, 3), (2, 6, 1)], [False, True], [None, 1, 0], [-1, 3]
        ):
            qkv = [reals(batch, new, 16 * heads) for heads in (4, 2, 2)]
            inputs = [np.concatenate(qkv, 2), None, None] if is_packed else qkv
            inputs += [reals(batch, 2, past, 16), reals(batch, 2, past, 16)]
            inputs += [np.full(batch, past + new - 1, np.int32), np.int32(past + new)]
            settings = {"num_heads": 4, "kv_num_heads": 2, "local_window_size": window}
            if rotary is not None:
                inputs += [reals(12, 8), reals(12, 8)]
                settings |= {"do_rotary": 1, "rotary_interleaved": rotary}
            self.check("GroupQueryAttention", inputs, "fff", domain=MICROSOFT, **settings)

    def test_multi_head_attention(self):
        masks = [None, np.array([5, 3], np.int32), np.array([[1] * 5, [1, 1, 1, 0, 0]], np.int32)]
        for is_causal, mask, bias in self.cases([0, 1], masks, [None, reals(2, 2, 5, 5)]):
            inputs = [*(reals(2, 5, 16) for _ in range(3)), reals(48), mask, bias]
            self.check(
                "MultiHeadAttention",
                inputs,
                domain=MICROSOFT,
                num_heads=2,
                unidirectional=is_causal,
            )

    def test_rotary_embedding(self):
        for positions, interleaved in self.cases(
            [np.array([2]), np.array([[0, 1, 2], [5, 3, 4]])], [1, 0]
        ):
            inputs = [reals(2, 3, 32), positions, reals(8, 4), reals(8, 4)]
            self.check("RotaryEmbedding", inputs, domain=MICROSOFT, interleaved=interleaved)

    def test_fused_norms_and_activations(self):
        x, vectors = [reals(2, 3, 24), reals(2, 3, 24)], [reals(24) for _ in range(3)]
        outputs = ["f", None, None, "f"]
        self.check("SkipLayerNormalization", x + vectors, outputs, domain=MICROSOFT)
        self.check("SkipSimplifiedLayerNormalization", x + vectors[:2], outputs, domain=MICROSOFT)
        self.check("SimplifiedLayerNormalization", [x[0], vectors[0]])
        for op, count in ("Gelu", 0), ("BiasGelu", 1), ("FastGelu", 1), ("QuickGelu", 0):
            self.check(op, x[:1] + vectors[:count], domain=MICROSOFT)

    def test_products_with_few_bits(self):
        sizes = [(3, 80, 48, 32), (3, 256, 48, 32), (20, 512, 192, 128)]
        for bits, size, has_points, dtype in self.cases([8, 4], sizes, [False, True], "fe"):
            m, k, n, block = size
            blocks = -(-k // block)
            points = integers(np.uint8, n, -(-blocks * bits // 8)) if has_points else None
            scales = reals(n, blocks, scale=2.0**-bits).astype(dtype)
            inputs = [
                reals(2, m, k).astype(dtype),
                integers(np.uint8, n, blocks, block * bits // 8),
                scales,
                points,
            ]
            self.check(
                "MatMulNBits",
                inputs,
                dtype,
                1e-4 if dtype == "f" else 2e-2,
                constants=[1, 2, 3],
                domain=MICROSOFT,
                K=k,
                N=n,
                bits=bits,
                block_size=block,
            )

    def test_parallel_products_with_few_bits(self):
        """Those with the same blocks are joined, and their norms keep them from an epilogue."""
        for dtype in self.cases("fe"):
            nodes, constants, x = [], [], reals(2, 3, 256).astype(*dtype)
            for i, (n, block) in enumerate([(64, 32), (32, 32), (48, 64), (16, 64), (64, 64)]):
                weights = integers(np.uint8, n, 256 // block, block // 2)
                scales = reals(n, 256 // block, scale=1 / 16).astype(*dtype)
                constants += map(numpy_helper.from_array, [weights, scales], [f"w{i}", f"s{i}"])
                sizes = {"K": 256, "N": n, "block_size": block, "domain": MICROSOFT}
                nodes += [
                    helper.make_node("MatMulNBits", ["x0", f"w{i}", f"s{i}"], [f"p{i}"], **sizes),
                    helper.make_node("LpNormalization", [f"p{i}"], [f"n{i}"]),
                ]
            nodes.append(helper.make_node("Concat", [f"n{i}" for i in range(5)], ["y0"], axis=2))
            model, feeds = model_of("Identity", [x], dtype)
            model.graph.node.pop()
            model.graph.node.extend(nodes)
            model.graph.initializer.extend(constants)
            found = run_as_written(model, feeds, self.device)
            assert_allclose(found[0], run_as_written(model, feeds)[0], atol=2e-3)

    def test_products_with_dequantised_weights(self):
        kinds = TensorProto.INT8, TensorProto.UINT8, TensorProto.UINT4, TensorProto.INT4
        for kind, block, is_transposed, has_points, dtype in self.cases(
            kinds, [0, 16, 64], [True, False], [False, True], "fe"
        ):
            stored = helper.tensor_dtype_to_np_dtype(kind)
            shapes = (128, 24), (128 // block, 24) if block else (24,)
            weights, groups = (s[::-1] if is_transposed else s for s in shapes)
            values = {"w": integers(np.int8, *weights).astype(stored)}
            values["s"] = reals(*groups, scale=1 / 64).astype(dtype)
            if has_points:
                values["z"] = integers(np.int8, *groups).astype(stored)
            axis = int(is_transposed == bool(block))
            model, feeds = model_of("Gemm", [reals(3, 128).astype(dtype)], dtype)
            model.opset_import[0].version = 21
            model.graph.node.pop()
            model.graph.node.extend(
                [
                    helper.make_node("DequantizeLinear", values, "d", axis=axis, block_size=block),
                    helper.make_node("Gemm", ["x0", "d"], ["y0"], transB=int(is_transposed)),
                ]
            )
            model.graph.initializer.extend(map(numpy_helper.from_array, values.values(), values))
            found = run_as_written(model, feeds, self.device)
            tolerance = 1e-4 if dtype == "f" else 3e-2
            assert_allclose(found[0], run_as_written(model, feeds)[0], tolerance, tolerance)

    def test_integer_convolutions_are_exact(self):
        for groups, pad, weight_zero in self.cases([1, 2, 4], [0, 1], [0, 131]):
            x, weights = integers(np.uint8, 2, 4, 6, 7), integers(np.uint8, 4, 4 // groups, 3, 3)
            inputs = [x, weights, np.uint8(200), np.uint8(weight_zero)]
            self.check(
                "ConvInteger", inputs, "i", 0, constants=[1, 3], group=groups, pads=4 * [pad]
            )

    def test_recurrent_layers(self):
        cells = [
            ("RNN", 1, {}),
            ("GRU", 3, {}),
            ("GRU", 3, {"linear_before_reset": 1}),
            ("LSTM", 4, {}),
        ]
        for (op, gates, settings), way, lengths in self.cases(
            cells,
            ["forward", "reverse", "bidirectional"],
            [None, np.int32([0, 5]), np.int32([4, 2])],
        ):
            d, states = 1 + (way == "bidirectional"), 1 + (op == "LSTM")
            inputs = [
                reals(5, 2, 3),
                reals(d, gates * 6, 3),
                reals(d, gates * 6, 6),
                reals(d, gates * 12),
                lengths,
            ]
            inputs += [reals(d, 2, 6) for _ in range(states)] + [reals(d, 18)] * (states - 1)
            self.check(
                op,
                inputs,
                "f" * (1 + states),
                constants=[1, 2, 3],
                hidden_size=6,
                direction=way,
                **settings,
            )

    def test_fourier_transforms(self):
        for length, parts, inverse in self.cases([1, 1024, 2 * 521, 523, 20], [1, 2], [0, 1]):
            x = reals(2, length, parts, scale=length**-0.5)
            model, feeds = model_of("DFT", [x], "f", inverse=inverse)
            [y] = run_as_written(model, feeds, self.device)
            signal = x[..., 0] + 1j * x[..., -1] * (parts - 1)
            expected = (
                np.fft.ifft(signal, norm="forward") / length if inverse else np.fft.fft(signal)
            )
            assert_allclose(y[..., 0] + 1j * y[..., 1], expected, atol=1e-5 * abs(expected).max())
        self.check("STFT", [reals(2, 90, 1), np.int64(5), reals(20), np.int64(20)])

    def test_roi_align(self):
        for mode, samples in self.cases(["output_half_pixel", "half_pixel"], [1, 2]):
            corners = reals(6, 2, scale=14) + 10
            boxes = np.hstack([corners, corners + abs(reals(6, 2, scale=12))])
            self.check(
                "RoiAlign",
                [reals(2, 3, 9, 11), boxes, rng.integers(0, 2, 6)],
                coordinate_transformation_mode=mode,
                sampling_ratio=samples,
                spatial_scale=0.5,
                output_height=3,
                output_width=4,
            )

    def test_layers_of_optimised_files(self):
        masks = [
            None,
            np.int32([5, 3, 1, 0]),
            np.int32([[1] * 5, [1, 1, 0, 0, 0]]),
            np.int32([4, 2]),
        ]
        for mask, past, causal in self.cases(masks, [0, 2], [1, 0]):
            inputs = [reals(2, 5 - past, 8), reals(8, 48), reals(48), mask]
            inputs += [reals(2, 2, 2, past, 8)] if past else []
            if not (causal and mask is masks[1]):
                self.check(
                    "Attention", inputs, "ff", domain=MICROSOFT, num_heads=2, unidirectional=causal
                )
        words = rng.integers(0, 2, (2, 5), np.int32)
        inputs = [3 * words, words, reals(4, 8), reals(7, 8), reals(2, 8), reals(8), reals(8)]
        self.check("EmbedLayerNormalization", [*inputs, masks[2]], "fi", domain=MICROSOFT)
        for a, b, batch in self.cases([0, 1], [0, 1], [0, 1]):
            self.check(
                "FusedMatMul",
                [reals(3, 3, 3), reals(3, 3, 3)],
                domain=MICROSOFT,
                alpha=0.5,
                transA=a,
                transB=b,
                transBatchA=batch,
            )

    def test_layers_of_quantised_files(self):
        def quantized(*dims, scale=0.03):
            return [integers(np.uint8, *dims), np.float32(scale), np.uint8(120)]

        x, result = quantized(2, 3, 8), [np.float32(0.05), np.uint8(100)]
        weights = [integers(np.uint8, 8, 5), abs(reals(5, scale=0.01)), integers(np.uint8, 5)]
        bias = rng.integers(-9999, 9999, 5, np.int32)
        layers = [
            ("QLinearAdd", x + quantized(8) + result, {}),
            ("QLinearMul", x + quantized(3, 1) + result, {}),
            ("QLinearSigmoid", x + result, {}),
            ("QLinearLeakyRelu", x + result, {"alpha": 0.2}),
            ("QLinearGlobalAveragePool", x + result, {"channels_last": 0}),
            ("QLinearGlobalAveragePool", x + result, {"channels_last": 1}),
            ("QLinearConcat", result + x + quantized(2, 1, 8, scale=0.07), {"axis": 1}),
            ("QGemm", [*quantized(3, 8), *weights, bias, *result], {}),
        ]
        for [(op, inputs, settings)] in self.cases(layers):
            model, feeds = model_of(op, inputs, "B", domain=MICROSOFT, **settings)
            [found], [expected] = (
                run_as_written(model, feeds, self.device),
                run_as_written(model, feeds),
            )
            # The two may round a tie differently.
            assert_allclose(found.astype(int), expected.astype(int), 0, 1, strict=True, err_msg=op)
        self.check("DynamicQuantizeMatMul", [reals(2, 3, 8), *weights, reals(5)], domain=MICROSOFT)
        inputs = [value for pair in zip(x, weights, strict=True) for value in pair]
        self.check("MatMulIntegerToFloat", inputs, domain=MICROSOFT)

    def test_top_k_keeps_the_order_of_equal_elements(self):
        for length, dtype, largest in self.cases([1, 100, 64, 3], "qf", [0, 1]):
            x = rng.integers(-4, 4, (3, length, 2)).astype(dtype)
            self.check("TopK", [x, [(length + 1) // 2]], [dtype, "q"], 0, axis=1, largest=largest)

    def test_large_integers_stay_exact(self):
        x, y = integers(np.int64, 9) >> 2, integers(np.int64, 9) >> 34
        for op in "Add", "Sub", "Div", "Mod", "Max":
            model, feeds = model_of(op, [x, y], "q")
            assert_array_equal(
                run_as_written(model, feeds, self.device)[0], run_as_written(model, feeds)[0]
            )
        self.check("Mul", [integers(np.int32, 9), integers(np.int32, 9)], "i", 0)

    def test_einsum(self):
        sizes = {"a": 2, "b": 3, "c": 4, "d": 5}
        for (equation,) in self.cases(
            ["ab,bc,cd->da", "aab,bc", "a,b->ba", "abc,abd->", "abcd,abc->bad"]
        ):
            inputs = [
                reals(*map(sizes.get, labels)) for labels in equation.split("->")[0].split(",")
            ]
            self.check("Einsum", inputs, equation=equation)

    def test_norms_whose_squares_leave_the_range(self):
        """Each image has another magnitude, and the truth is worked out in f64."""
        magnitudes = np.array([1e-30, 1, 3e19, 1e30, 1e38]).reshape(5, 1, 1)
        x = (reals(5, 3, 4) * magnitudes).astype(np.float32)
        wide, ones = x.astype(np.float64), np.ones(4, np.float32)
        norm, variance = np.linalg.norm(wide, axis=2, keepdims=True), wide.var(2, keepdims=True)
        centred = wide - wide.mean(2, keepdims=True)
        pairs = np.linalg.norm(wide.reshape(5, 3, 2, 2), 3, axis=3)
        damped = wide / np.sqrt(1 + (wide**2).sum(1, keepdims=True) / 5)
        for op, inputs, types, settings, expected in [
            ("ReduceL2", [x, np.array([2])], "f", {}, norm),
            ("GlobalLpPool", [x], "f", {}, norm),
            ("LpPool", [x], "f", {"p": 3, "kernel_shape": [2], "strides": [2]}, pairs),
            ("LpNormalization", [x], "f", {}, wide / norm),
            ("LpNormalization", [x], "f", {"p": 1}, wide / abs(wide).sum(2, keepdims=True)),
            ("LRN", [x], "f", {"size": 5, "alpha": 1.0, "beta": 0.5}, damped),
            (
                "MeanVarianceNormalization",
                [x],
                "f",
                {"axes": [2]},
                centred / (variance**0.5 + 1e-9),
            ),
            ("LayerNormalization", [x, ones], "fff", {}, (variance + 1e-5) ** -0.5),
        ]:
            model, feeds = model_of(op, inputs, types, **settings)
            found = run_as_written(model, feeds, self.device)[-1]
            assert_allclose(found, expected, 1e-4, err_msg=op)

    def test_batch_statistics_whose_squares_overflow(self):
        x, ones = np.zeros((100, 1), np.float32), np.ones(1, np.float32)
        x[0] = 1e20
        inputs = [x, ones, 0 * ones, ones, ones]
        model, feeds = model_of("BatchNormalization", inputs, "fff", training_mode=1, momentum=0.0)
        y, mean, variance = run_as_written(model, feeds, self.device)
        assert_allclose([y[0, 0], mean[0], variance[0]], [99**0.5, 1e18, 9.9e37], 1e-5)

    def test_random_numbers_differ_from_run_to_run(self):
        model, feeds = model_of("RandomNormalLike", [reals(40000)], "f", mean=3.0, scale=2.0)
        session = support.whole_session(model.SerializeToString(), self.device)
        a, b = (session.run(None, feeds)[0] for _ in range(2))
        assert_allclose([a.mean(), a.std(), np.corrcoef(a, b)[0, 1]], [3, 2, 0], atol=0.08)


class OnCpu(Operators, support.OnCpu):
    pass


class OnGpu(Operators, support.OnGpu):
    pass
