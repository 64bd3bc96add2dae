"""JAX computes products and what follows them through the Graph API."""

import jax
import numpy as np
from loaded import assert_only_anydnn

random = np.random.default_rng(0)
for shapes in ((256, 512), (512, 384)), ((4, 128, 256), (4, 256, 128)):
    a, b = (random.standard_normal(shape, dtype=np.float32) for shape in shapes)
    result = jax.jit(lambda a, b: jax.numpy.exp(a @ b * 0.01) + 1)(a, b)
    np.testing.assert_allclose(result, np.exp(a @ b * 0.01) + 1, rtol=1e-5)
assert_only_anydnn()
