"""Many threads, and many sessions."""

import gc
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import support
from numpy.testing import assert_array_equal
from support import FOREIGN, anydnn

# Two partitions, which share a stream.
MODEL = support.serialized(f"""g (float[N] x) => (float[N] y) {{
    a = Neg(x)  b = {FOREIGN} (a)  c = {FOREIGN} (x)  d = Mul(b, c)  y = Add(d, a) }}""")


def check_runs(session, thread):
    for step in range(25):
        x = np.full(1 + (thread + step) % 5, thread + step, np.float32)
        assert_array_equal(session.run(None, {"x": x})[0], -4 * x * x - x, strict=True)


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


class Threads:
    def session(self, mode=onnxruntime.ExecutionMode.ORT_SEQUENTIAL):
        options = support.quiet_options()
        options.execution_mode = mode
        return anydnn.onnxruntime.session(MODEL, options, device=self.device)

    def test_threads_share_a_session(self):
        for mode in onnxruntime.ExecutionMode.__members__.values():
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(check_runs, [self.session(mode)] * 8, range(8)))

    def test_threads_make_sessions_of_their_own(self):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda thread: check_runs(self.session(), thread), range(8)))

    def test_sessions_give_their_memory_back(self):
        w = np.ones(10_000_000, np.float32)  # so large that malloc returns it to the system
        model = support.parse("g (float[N] x) => (float[N] y) { y = Mul(x, w) }")
        model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
        model = model.SerializeToString()
        sizes = []
        for _ in range(6):
            support.whole_session(model, self.device).run(None, {"x": w})
            sizes.append(resident_bytes())
        self.assertLess(sizes[-1] - sizes[1], w.nbytes)


class OnCpu(Threads, support.OnCpu):
    pass


class OnGpu(Threads, support.OnGpu):
    pass
