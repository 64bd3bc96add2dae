"""The Python package against NumPy's own arithmetic."""

import importlib.metadata
import importlib.util
import math
import multiprocessing
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import anydnn
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

generator = np.random.default_rng(1)


def random(*shape, dtype=np.float32):
    return generator.standard_normal(shape).astype(dtype)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def standardize(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


class Functions(unittest.TestCase):
    def assert_close(self, found, expected, tolerance=1e-4):
        self.assertEqual(found.shape, expected.shape)
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)

    def test_the_cpu_is_the_first_device(self):
        self.assertEqual(anydnn.devices()[0].driver, "cpu")

    def test_matmul_broadcasts_and_takes_views(self):
        a, b, bias = random(2, 1, 5, 14)[..., ::2], random(3, 4, 7).swapaxes(1, 2), random(4)
        a.flags.writeable = False
        self.assert_close(anydnn.matmul(a, b, bias), a @ b + bias)
        self.assert_close(anydnn.matmul(a, b[1]), a @ b[1])
        self.assert_close(anydnn.matmul(random(0, 3), random(3, 2)), random(0, 2))

    def test_the_result_has_the_type_of_the_first_array(self):
        for dtype, tolerance in (np.float16, 1e-2), (np.float64, 1e-12):
            a, b = random(3, 8, dtype=dtype), random(8, 2, dtype=dtype)
            self.assertEqual(anydnn.matmul(a, b).dtype, dtype)
            self.assert_close(anydnn.matmul(a, b), a @ b, tolerance)

    def test_each_activation(self):
        x = 3 * random(4, 4)
        for name, expected in {
            "relu": np.maximum(x, 0),
            "tanh": np.tanh(x),
            "sigmoid": 1 / (1 + np.exp(-x)),
            "silu": x / (1 + np.exp(-x)),
            "gelu": x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5)),
            "gelu_tanh": x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
            "hardswish": x * np.clip(x / 6 + 0.5, 0, 1),
        }.items():
            found = anydnn.matmul(x, np.eye(4, dtype=np.float32), activation=name)
            self.assert_close(found, expected, 1e-5)

    def test_convolution_in_both_layouts(self):
        x, weights, bias = random(2, 4, 9, 8), random(6, 2, 3, 2), random(6)
        padded = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
        windows = sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2, :, ::2]
        windows = windows.reshape(2, 2, 2, 5, 4, 3, 2)
        expected = np.einsum("ngchwij,gocij->ngohw", windows, weights.reshape(2, 3, 2, 3, 2))
        expected = expected.reshape(2, 6, 5, 4) + bias[:, None, None]
        for source in x, np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1):
            found = anydnn.convolution(
                source, weights, bias, stride=2, padding=1, dilation=(1, 2), groups=2
            )
            self.assert_close(found, expected)
            self.assertEqual(np.argmin(found.strides), np.argmin(source.strides))

    def test_attention(self):
        q, k, v, mask = random(2, 4, 3, 8), random(2, 2, 5, 8), random(2, 2, 5, 6), random(3, 5)
        scores, values = q @ k.repeat(2, 1).swapaxes(2, 3) / 8**0.5, v.repeat(2, 1)
        self.assert_close(anydnn.attention(q, k, v, mask), softmax(scores + mask) @ values)
        future = np.triu(np.full((3, 5), -np.inf), 3)
        self.assert_close(anydnn.attention(q, k, v, causal=True), softmax(scores + future) @ values)
        found = anydnn.attention(q, k, v, key_lengths=np.array([1, 1], np.int32))
        self.assert_close(found, values[:, :, :1].repeat(3, 2))

    def test_softmax(self):
        x = random(3, 4, 5)
        self.assert_close(anydnn.softmax(x), softmax(x))
        self.assert_close(anydnn.softmax(x, 1, log=True), np.log(softmax(x, 1)))

    def test_norms(self):
        x, scale, shift = random(3, 6), random(6), random(6)
        self.assert_close(anydnn.layer_norm(x, scale, shift), standardize(x) * scale + shift)
        halves = [array.astype(np.float16) for array in (x, scale)]
        rms = np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)
        self.assert_close(anydnn.rms_norm(*halves), x / rms * scale, 1e-2)
        expected = standardize(x.reshape(3, 2, 3)).reshape(3, 6) + shift
        self.assert_close(anydnn.group_norm(x, 2, shift=shift), expected)
        found = anydnn.batch_norm(x, shift, scale**2, epsilon=1, activation="relu")
        self.assert_close(found, np.maximum((x - shift) / np.sqrt(scale**2 + 1), 0))

    def test_any_view(self):
        x = random(4, 5)
        packed = np.zeros(4, [("flag", "u1"), ("row", "f4", 5)])
        packed["row"] = x
        windows = sliding_window_view(x[0], 3)
        for view in x[:, ::2], x[::-1], x[:1, ::-1], windows, packed["row"], x.astype(">f4"):
            self.assert_close(anydnn.softmax(view), softmax(view))
        self.assert_close(anydnn.softmax(np.broadcast_to(x[0], (3, 5))), softmax(x[[0, 0, 0]]))

    def test_an_array_that_has_only_dlpack(self):
        class Foreign:
            __dlpack__ = staticmethod((b := random(5, 3).T).__dlpack__)
            __dlpack_device__ = staticmethod(b.__dlpack_device__)

        a = random(2, 3)
        self.assert_close(anydnn.matmul(a, Foreign()), a @ Foreign.b)

    def test_integers_are_taken_as_reals(self):
        x = np.array([1, 2, 3], np.int32)
        self.assert_close(anydnn.softmax(x), softmax(x))

    @unittest.skipUnless(importlib.util.find_spec("ml_dtypes"), "needs ml_dtypes")
    def test_bfloat16(self):
        x = random(3, 4, dtype=importlib.import_module("ml_dtypes").bfloat16)
        found = anydnn.softmax(x[::-1])
        self.assertEqual(found.dtype, x.dtype)
        self.assert_close(found.astype("f4"), softmax(x[::-1].astype("f4")), 1e-2)

    def test_a_norm_takes_vectors_of_any_type_and_stride(self):
        x, scale, shift = random(3, 6), random(6, dtype=np.float16), random(12)[::2]
        self.assert_close(anydnn.layer_norm(x, scale, shift), standardize(x) * scale + shift)
        self.assert_close(anydnn.group_norm(x, 1, scale), standardize(x) * scale)

    def test_uneven_padding(self):
        x, weights = random(1, 2, 5, 6), random(3, 2, 2, 3)
        for padding, pads in ([(0, 2), 1], ((0, 2), (1, 1))), ("same", ((0, 1), (1, 1))):
            expected = anydnn.convolution(np.pad(x, ((0, 0), (0, 0), *pads)), weights)
            self.assert_close(anydnn.convolution(x, weights, padding=padding), expected)

    def test_attention_with_all_that_hides_keys(self):
        for dtype, tolerance in (np.float32, 1e-4), (np.float64, 1e-13):
            q, k, v = (random(2, 2, n, 7, dtype=dtype) for n in (3, 6, 6))
            mask, lengths = np.arange(6) != 1, np.array([5, 9])
            last_seen = np.minimum(lengths, 6)[:, None, None, None] - 3 + np.arange(3)[:, None]
            is_seen = mask & (np.arange(6) <= last_seen)
            expected = softmax(np.where(is_seen, q @ k.swapaxes(2, 3) / 7**0.5, -np.inf)) @ v
            found = anydnn.attention(q, k, v, mask, key_lengths=lengths, causal=True)
            self.assert_close(found, expected, tolerance)

    def test_quantised_weights(self):
        x, weights, bias = random(2, 3, 64), random(64, 5), random(5)
        for bits in 4, 8:
            data, scales, zero_points, _ = quantized = anydnn.quantize(weights, bits, 32)
            if bits == 4:
                data = np.stack([data & 15, data >> 4], -1).reshape(5, 64)
            steps = scales.repeat(32, 0)
            rounded = (data.T.astype("f4") - zero_points.repeat(32, 0)) * steps
            self.assertLess(np.abs((rounded - weights) / steps).max(), 0.501)
            self.assert_close(anydnn.matmul(x, quantized, bias), x @ rounded + bias)

    def test_out_may_be_a_view_or_an_operand(self):
        a, b = random(40, 40), random(40, 40)
        expected = a @ b
        for out in random(40, 40), random(40, 40).T, random(40, 79)[::-1, ::2], a:
            self.assertIs(anydnn.matmul(a, b, out=out), out)
            self.assert_close(out, expected)

    def test_the_version_is_that_of_the_distribution(self):
        self.assertEqual(anydnn.__version__, importlib.metadata.version("anydnn"))

    def test_a_child_works_though_another_thread_was_busy_at_the_fork(self):
        x, has_started, must_stop = random(400, 400), threading.Event(), threading.Event()

        def work():
            while not must_stop.is_set():
                anydnn.matmul(x, x)
                has_started.set()

        with ThreadPoolExecutor(1) as pool:
            pool.submit(work)
            has_started.wait(30)
            child = multiprocessing.get_context("fork").Process(target=anydnn.matmul, args=(x, x))
            child.start()
            must_stop.set()
        child.join(30)
        child.kill()
        self.assertEqual(child.exitcode, 0)

    def test_threads_share_a_primitive(self):
        inputs = [random(16, 16) for _ in range(64)]
        with ThreadPoolExecutor(4) as pool:
            self.assert_close(np.array(list(pool.map(anydnn.softmax, inputs))), softmax(inputs))

    def test_mistakes_are_named(self):
        x, image = random(4, 6), random(1, 2, 3, 3)
        for call, message in [
            (lambda: anydnn.matmul(x, x), "6 columns, the weights 4 rows"),
            (lambda: anydnn.matmul(x, x[0]), "two axes"),
            (lambda: anydnn.matmul(x, x.T, activation="rleu"), "unknown activation 'rleu'"),
            (lambda: anydnn.matmul(x, x.T.astype(np.int64)), "b is of int64"),
            (lambda: anydnn.softmax(x, out=x.T), r"out is \(6, 4\)"),
            (lambda: anydnn.softmax(x, out=np.broadcast_to(x, x.shape)), "out: it is read-only"),
            (lambda: anydnn.quantize(x, group_size=3), "group_size is 3"),
            (lambda: anydnn.convolution(image, image, padding=1.5), "padding takes integers"),
            (lambda: anydnn.softmax(x, 2), "no axis 2"),
            (lambda: anydnn.layer_norm(x, random(5)), "each channel"),
            (lambda: anydnn.layer_norm(x, epsilon="small"), "epsilon is 'small'"),
            (lambda: anydnn.convolution(image, image, stride=0), "stride is 0"),
            (lambda: anydnn.convolution(image, image, dilation=2), "does not fit"),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(anydnn.Error, message, call)
        self.assertRaisesRegex(TypeError, "x: .* not list", anydnn.softmax, [1.0])


if __name__ == "__main__":
    unittest.main()
