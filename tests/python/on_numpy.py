"""The Python package against NumPy's own arithmetic."""

import math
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
            (lambda: anydnn.softmax(x.astype(np.int64)), "int64"),
            (lambda: anydnn.softmax(x[::-1]), "stride"),
            (lambda: anydnn.softmax(x, 2), "no axis 2"),
            (lambda: anydnn.layer_norm(x, random(5)), "each channel"),
            (lambda: anydnn.layer_norm(x, random(12)[::2]), "contiguous"),
            (lambda: anydnn.group_norm(x, 2, random(6, dtype=np.float16)), "f32"),
            (lambda: anydnn.convolution(image, image, stride=0), "stride is 0"),
            (lambda: anydnn.convolution(image, image, dilation=2), "does not fit"),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(anydnn.Error, message, call)
        self.assertRaisesRegex(TypeError, "not list", anydnn.softmax, [1.0])


if __name__ == "__main__":
    unittest.main()
