"""Compares a compiled function with eager PyTorch, on a card if there is one."""

import copy
import unittest

import torch
from torch.utils._pytree import tree_leaves

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.backends.cudnn.allow_tf32 = False


def random(*shape, **settings):
    return torch.randn(shape, device=DEVICE, **settings)


def integers(limit, *shape):
    return torch.randint(limit, shape, device=DEVICE)


def compiled(function, dynamic=None, **options):
    """Fallback is off, unless a test turns it on."""
    options = {"fallback": False, **options}
    return torch.compile(
        function, backend="anydnn", fullgraph=True, dynamic=dynamic, options=options
    )


def tensors_of(results):
    return [leaf for leaf in tree_leaves(results) if isinstance(leaf, torch.Tensor)]


def moving_strides(x):
    return [step for step, length in zip(x.stride(), x.shape, strict=True) if length > 1]


class Case(unittest.TestCase):
    def setUp(self):
        torch.compiler.reset()
        torch.manual_seed(1)

    def assert_same(self, found, expected, tolerance=1e-4, strides=True):
        pairs = zip(tensors_of(found), tensors_of(expected), strict=True)
        for index, (x, y) in enumerate(pairs):
            with self.subTest(result=index):
                finite = y.detach().double().nan_to_num(0, 0, 0).abs()
                scale = max(finite.max().item() if y.numel() else 0, 0.1)
                limit = tolerance * scale if y.is_floating_point() else 0
                torch.testing.assert_close(x, y, rtol=0, atol=limit, equal_nan=True)
                if strides and y.numel():
                    self.assertEqual(moving_strides(x), moving_strides(y))

    def check(self, function, *inputs, tolerance=1e-4, **options):
        with torch.no_grad():
            found = compiled(function, **options)(*inputs)
            self.assert_same(found, function(*inputs), tolerance)

    def check_gradients(self, function, *inputs, tolerance=1e-4, **options):
        """Also compares a module's buffers. Both sides start from the same seed."""
        outcomes = []
        for is_compiled in True, False:
            own = copy.deepcopy(function)
            is_module = isinstance(own, torch.nn.Module)
            leaves = [x for x in inputs if x.requires_grad]
            leaves += own.parameters() if is_module else []
            torch.manual_seed(2)
            results = tensors_of((compiled(own, **options) if is_compiled else own)(*inputs))
            loss = sum((y * random(*y.shape)).sum() for y in results if y.requires_grad)
            gradients = torch.autograd.grad(loss, leaves, allow_unused=True)
            outcomes.append((results, gradients, list(own.buffers()) if is_module else []))
        self.assert_same(*outcomes, tolerance, strides=False)
