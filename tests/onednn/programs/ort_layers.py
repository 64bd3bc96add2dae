"""ONNX Runtime's oneDNN provider gives the results of its own kernels."""

import numpy as np
import onnxruntime
from loaded import assert_only_anydnn
from onnx import TensorProto, helper, numpy_helper

random = np.random.default_rng(0)
images = random.standard_normal((2, 8, 16, 16), dtype=np.float32)
weights = random.standard_normal((16, 8, 3, 3), dtype=np.float32)
graph = helper.make_graph(
    [helper.make_node("Conv", ["x", "w"], ["sums"]), helper.make_node("Relu", ["sums"], ["y"])],
    "layers",
    [helper.make_tensor_value_info("x", TensorProto.FLOAT, images.shape)],
    [helper.make_tensor_value_info("y", TensorProto.FLOAT, (2, 16, 14, 14))],
    [numpy_helper.from_array(weights, "w")],
)
model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
result, expected = (
    onnxruntime.InferenceSession(model.SerializeToString(), providers=[name]).run(
        None, {"x": images}
    )
    for name in ("DnnlExecutionProvider", "CPUExecutionProvider")
)
np.testing.assert_allclose(result, expected, atol=1e-4)
assert_only_anydnn()
