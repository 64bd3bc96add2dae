"""What a compiled function keeps of eager mode, and the options."""

import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import torch
from support import DEVICE, Case, compiled, integers, random
from torch import nn
from torch._dynamo.utils import counters
from torch.nn import functional as F


def small_network():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU()).to(DEVICE)


class Fallback(Case):
    @staticmethod
    def sorts(x):
        return (x * 2).T.sort().values[1:] + x.T[1:].exp()

    def test_a_log_line_names_the_operator(self):
        with self.assertLogs("anydnn.torch", "INFO") as logs:
            self.check(self.sorts, random(3, 4), fallback=True)
        self.assertEqual([r.message.split()[0] for r in logs.records], ["aten.sort.default"])

    def test_it_can_be_turned_off(self):
        self.assertRaisesRegex(Exception, "aten.sort", compiled(self.sorts), random(3, 4))

    def test_shapes_that_depend_on_data(self):
        self.check(lambda x: (x + 1)[x > 0].sum() * x, random(9), fallback=True)

    def test_an_operator_that_breaks_its_promise(self):
        @torch.library.custom_op("tests::shorten", mutates_args=())
        def shorten(x: torch.Tensor) -> torch.Tensor:
            return x[:1].clone()

        shorten.register_fake(torch.empty_like)
        function = compiled(lambda x: shorten(x) + 1, fallback=True)
        self.assertRaisesRegex(RuntimeError, r"was traced as \(9,\)", function, random(9))

    def test_an_unknown_option_is_named(self):
        self.assertRaisesRegex(Exception, "'frozen'", compiled(self.sorts, frozen=True), random(2))


class Tensors(Case):
    def test_results_alias_as_in_eager_mode(self):
        def f(x):
            y = x + 1
            return x[1], y, y.T[1:], y.clone(), y.expand(2, 3, 4)

        x = random(3, 4)
        results = compiled(f)(x)
        self.assert_same(results, f(x))
        bases = [t.untyped_storage().data_ptr() for t in (x, *results)]
        self.assertEqual([bases.index(base) for base in bases], [0, 0, 2, 2, 4, 2])

    def test_inputs_with_gaps_offsets_and_broadcasts(self):
        self.check(
            torch.addcmul, random(3, 9)[:, 1::2], random(13)[1:].view(3, 4), random(4).expand(3, 4)
        )

    def test_an_input_is_mutated(self):
        def f(x, y):
            x[1:].mul_(y)
            return x.sum(0)

        x, y = random(3, 4), random(4)
        other = x.clone()
        self.assert_same((compiled(f)(x, y), x), (f(other, y), other))

    def test_a_cache_and_a_sum_are_updated_where_they_lie(self):
        def f(cache, total, old, position, x):
            before = old * 2
            old.add_(before.flip(0))
            total.mul_(0.5).add_(x.sum(0))
            return cache.index_copy_(0, position, x).sum(0), total, before

        inputs = random(6, 4), random(4), random(3, 4).T, integers(6, 1), random(1, 4)
        others, function = [x.clone() for x in inputs], compiled(f)
        for _ in range(2):
            with torch.autograd.profiler.profile() as calls:
                found = function(*inputs)
            self.assert_same((found, inputs), (f(*others), others))
        self.assertNotIn("aten::copy_", [call.name for call in calls.function_events])

    def test_one_graph_serves_all_shapes(self):
        def f(x):
            n = x.shape[1]
            y = (x[:, 1 - n :] / n).flatten()
            return y + torch.arange(y.numel(), device=DEVICE), x.var(1), x.relu().view(-1), n * 2

        counters.clear()
        function = compiled(f, dynamic=True)
        for shape in (3, 5), (4, 9), (7, 6), (3, 5):
            x = random(*shape)
            self.assert_same(function(x), f(x))
            self.assertEqual(function(x)[-1], 2 * shape[1])
        self.assertEqual(counters["stats"]["unique_graphs"], 1)

    @unittest.skipUnless(DEVICE == "cpu", "a device-side assertion ends the CUDA context")
    def test_an_index_out_of_range_raises(self):
        function, table = compiled(lambda i, x: F.embedding(i, x)), random(5, 3)
        for index in 5, -1:
            self.assertRaisesRegex(
                RuntimeError, "out of range", function, torch.tensor([0, index]), table
            )

    @unittest.skipUnless(DEVICE == "cpu", "a device-side assertion ends the CUDA context")
    def test_a_position_out_of_range_leaves_the_cache_alone(self):
        function, cache = compiled(lambda c, i, x: c.index_copy_(1, i, x)), torch.ones(2, 5, 3)
        with self.assertRaisesRegex(RuntimeError, "out of range"):
            function(cache, torch.tensor([5]), random(2, 1, 3))
        self.assertTrue(cache.eq(1).all())

    def test_temporaries_come_from_pytorch(self):
        function, x = compiled(lambda x: x @ x @ x), random(64, 64)
        function(x)
        with mock.patch("torch.empty", side_effect=torch.OutOfMemoryError) as empty:
            self.assertRaises(torch.OutOfMemoryError, function, x)
        self.assertGreaterEqual(empty.call_args.args[0], x.nbytes)
        self.assert_same(function(x), x @ x @ x)

    def test_threads_share_a_function(self):
        function, inputs = compiled(lambda x: x @ x), [random(8, 8) for _ in range(32)]
        function(inputs[0])
        with ThreadPoolExecutor(4) as pool:
            self.assert_same(list(pool.map(function, inputs)), [x @ x for x in inputs])


class Weights(Case):
    @torch.no_grad()
    def test_changes_and_other_instances_are_seen(self):
        x = random(2, 3, 6, 6)
        for freeze in False, True:
            for network in small_network().eval(), small_network().eval():
                function = compiled(network, freeze=freeze)
                self.assert_same(function(x), network(x))
                network[1].running_mean.add_(0.25)
                self.assert_same(function(x), network(x))

    @torch.no_grad()
    def test_frozen_weights_are_shared_where_they_serve_as_they_are(self):
        table, tokens = nn.Embedding(9, 16).to(DEVICE), integers(9, 5)
        function = compiled(table, freeze=True)
        function(tokens)
        table.weight.data.zero_()
        self.assertFalse(function(tokens).any())

    @torch.no_grad()
    def test_a_decoding_step_with_weights_of_4_bits(self):
        class Step(nn.Module):
            def __init__(self):
                super().__init__()
                self.nibbles = nn.Buffer(integers(256, 384, 128).byte())
                self.scales = nn.Buffer(random(384, 2, 1).half() / 64)

            def forward(self, x, keys, values, position, angles):
                codes = torch.stack([self.nibbles & 15, self.nibbles >> 4], -1).view(384, 2, 128)
                weights = ((codes.half() - 8) * self.scales).flatten(1)
                q, k, v = (nn.functional.rms_norm(x, [256]) @ weights.T).view(3, 2, 1, 64)
                q, k = (
                    y * angles.cos() + torch.cat([-y[..., 32:], y[..., :32]], -1) * angles.sin()
                    for y in (q, k)
                )
                keys.index_copy_(1, position, k)
                values.index_copy_(1, position, v)
                return (q @ keys.mT / 8).softmax(-1) @ values

        step, caches = Step(), [random(2, 8, 64).half() for _ in range(2)]
        function, others = compiled(step, freeze=True), [cache.clone() for cache in caches]
        for position in torch.tensor([[2], [7]], device=DEVICE):
            x, angles = random(1, 256).half(), random(64).half()
            found = function(x, *caches, position, angles)
            self.assert_same((found, caches), (step(x, *others, position, angles), others), 1e-2)


class Training(Case):
    def test_dynamic_shapes_and_running_statistics(self):
        self.check_gradients(small_network(), random(4, 3, 7, 6, requires_grad=True), dynamic=True)

    def test_a_backward_pass_in_several_partitions(self):
        network = nn.Sequential(
            *(layer for _ in range(6) for layer in (nn.Linear(8, 8), nn.Tanh()))
        )
        with mock.patch("anydnn.torch._cuts.FEWEST_BYTES", 0):
            self.check_gradients(network.to(DEVICE), random(64, 8))

    def test_autocast(self):
        network = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3))
        with torch.autocast(DEVICE, torch.bfloat16):
            self.check_gradients(network.to(DEVICE), random(4, 8), tolerance=3e-2)

    def test_dropout_follows_the_seed(self):
        function, x = compiled(lambda x: F.dropout(x + 0, 0.25)), torch.ones(4000, device=DEVICE)
        draws = []
        for seed in 3, 3, 4:
            torch.manual_seed(seed)
            draws.append(function(x))
        self.assertTrue(draws[0].equal(draws[1]) and not draws[0].equal(draws[2]))
        self.assertAlmostEqual(draws[0].mean().item(), 1, delta=0.05)

    @unittest.skipUnless(DEVICE == "cpu", "eager mode has a generator of its own on a card")
    def test_dropout_draws_the_masks_of_eager_mode(self):
        x = random(5, 6, requires_grad=True)
        self.check_gradients(lambda x: F.dropout(F.dropout(x.T, 0.3).exp(), 0.5), x)


@unittest.skipUnless(DEVICE == "cuda", "needs a card")
class Streams(Case):
    @torch.no_grad()
    def test_a_call_is_captured_on_a_side_stream(self):
        network = nn.Sequential(nn.Embedding(9, 16), nn.Linear(16, 8)).to(DEVICE)
        function, tokens = compiled(network), integers(9, 5)
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            function(tokens)
        with torch.cuda.graph(graph, stream=side):
            found = function(tokens)
        tokens.copy_(integers(9, 5))
        graph.replay()
        self.assert_same(found, network(tokens))
