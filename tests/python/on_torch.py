"""The Python package against PyTorch, on a CUDA card if there is one."""

import unittest

import anydnn
import torch
from torch.nn import functional

HAS_CUDA = torch.cuda.is_available()
torch.manual_seed(1)


def random(*shape):
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda" if HAS_CUDA else "cpu")


def assert_close(found, expected):
    tolerance = expected.abs().max().item() / 64
    torch.testing.assert_close(found, expected, rtol=0, atol=tolerance)


class Values(unittest.TestCase):
    def test_linear(self):
        x, weights, bias = random(2, 64, 128), random(96, 128), random(96)
        found = anydnn.matmul(x, weights.T, bias, activation="gelu")
        assert_close(found, functional.gelu(functional.linear(x, weights, bias)))

    def test_convolution(self):
        x = random(2, 64, 9, 9).contiguous(memory_format=torch.channels_last)
        weights = random(32, 64, 3, 3).contiguous(memory_format=torch.channels_last)
        found = anydnn.convolution(x, weights, padding=1)
        assert_close(found, functional.conv2d(x, weights, padding=1))
        self.assertTrue(found.is_contiguous(memory_format=torch.channels_last))

    def test_attention(self):
        q, k, v = (random(2, 128, 4, 64).transpose(1, 2) for _ in range(3))
        expected = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        assert_close(anydnn.attention(q, k, v, causal=True), expected)

    def test_rows(self):
        x, scale = random(33, 200), random(200)
        assert_close(anydnn.softmax(x), x.softmax(-1))
        assert_close(anydnn.layer_norm(x, scale), functional.layer_norm(x, (200,), scale))

    def test_quantised_weights(self):
        x, weights = random(2, 3, 128), random(128, 32)
        assert_close(anydnn.matmul(x, anydnn.quantize(weights, 8, 64)), x @ weights)

    def test_a_mask_of_bool_and_lengths_of_int64(self):
        q, k, v = (random(1, 2, 6, 16) for _ in range(3))
        mask, lengths = random(6, 6) > -1, torch.tensor([4], device=q.device)
        expected = functional.scaled_dot_product_attention(q, k[:, :, :4], v[:, :, :4], mask[:, :4])
        assert_close(anydnn.attention(q, k, v, mask, key_lengths=lengths), expected)

    def test_gradients_are_not_lost_silently(self):
        x, out = random(3, 4).requires_grad_(), random(3, 4)
        self.assertRaisesRegex(anydnn.Error, "x: it requires gradients", anydnn.softmax, x)
        product = (x * out).sum()
        with torch.no_grad():
            assert_close(anydnn.softmax(x, out=out), x.softmax(-1))
        self.assertRaisesRegex(RuntimeError, "inplace", product.backward)


@unittest.skipUnless(HAS_CUDA, "needs a CUDA card")
class Streams(unittest.TestCase):
    def setUp(self):
        self.a, self.b, self.later = random(512, 256), random(256, 384), random(512, 256)
        self.side = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(self.side):
            anydnn.matmul(self.a, self.b)
        torch.cuda.synchronize()

    def test_a_call_queues_on_the_side_stream_and_does_not_wait(self):
        with torch.cuda.stream(self.side):
            torch.cuda._sleep(1_000_000_000)
            self.a.copy_(self.later)
            before = torch.cuda.memory_stats()["allocation.all.allocated"]
            found = anydnn.matmul(self.a, self.b)
            self.assertFalse(self.side.query())
        self.assertEqual(torch.cuda.memory_stats()["allocation.all.allocated"], before + 1)
        self.side.synchronize()
        assert_close(found, self.later @ self.b)

    def test_a_captured_call_reads_the_tensor_in_place(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.side):
            found = anydnn.matmul(self.a, self.b)
        self.a.copy_(self.later)
        graph.replay()
        assert_close(found, self.later @ self.b)

    def test_a_captured_primitive_outlives_the_cache(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.side):
            found = anydnn.matmul(self.a, self.b)
        anydnn._dispatch._of_thread.entries.clear()
        anydnn._library.api.dnnl_set_primitive_cache_capacity(0)
        anydnn._library.api.dnnl_set_primitive_cache_capacity(1024)
        self.assertTrue(anydnn._streams.captured)
        graph.replay()
        assert_close(found, self.a @ self.b)

    @unittest.skipUnless(torch.cuda.device_count() > 1, "needs two cards")
    def test_a_card_that_is_not_the_current_one(self):
        a, b = self.a.to("cuda:1"), self.b.to("cuda:1")
        assert_close(anydnn.matmul(a, b), a @ b)

    def test_two_devices_are_refused(self):
        self.assertRaisesRegex(anydnn.Error, "on the CPU", anydnn.matmul, self.a, self.b.cpu())


if __name__ == "__main__":
    unittest.main()
