"""Runs one of ONNX's node tests on anydnn."""

import ctypes

import numpy as np
import onnx
import onnxruntime
import support
from onnx import TensorProto, numpy_helper
from support import anydnn

NO_KERNEL = "Could not find an implementation"
NO_FALLBACK = "fallback to CPU EP has been explicitly disabled"

# ONNX expects the bits of NumPy's generator from these.
RANDOM = ("test_bernoulli", "test_training_dropout")


def as_proto(tensor):
    array = numpy_helper.to_array(tensor) if isinstance(tensor, TensorProto) else np.asarray(tensor)
    return numpy_helper.from_array(array)


# Tensors travel as raw bytes, since ONNX Runtime takes no arrays of bf16, f8 or 4-bit types.
def to_value(tensor):
    proto = as_proto(tensor)
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(list(proto.dims), proto.data_type)
    if proto.raw_data:
        ctypes.memmove(value.data_ptr(), proto.raw_data, value.tensor_size_in_bytes())
    return value


def to_array(value):
    size = value.tensor_size_in_bytes()
    raw = ctypes.string_at(value.data_ptr(), size) if size else b""
    proto = TensorProto(dims=value.shape(), data_type=value.element_type(), raw_data=raw)
    return numpy_helper.to_array(proto)


def difference(found, expected, case):
    """A sentence, or None if the two agree."""
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"is {found.dtype}{list(found.shape)}, not {expected.dtype}{list(expected.shape)}"
    if case.name.startswith(RANDOM) and "zero_ratio" not in case.name:
        return None
    if "float" in found.dtype.name:
        # Two roundings of a 16-bit result; ONNX's own bound is less than one for bf16.
        least = {"float16": 2**-9, "bfloat16": 2**-6}.get(found.dtype.name, 0)
        rtol, atol = max(case.rtol, least), max(case.atol, 1e-6)
        found, expected = found.astype(np.float64), expected.astype(np.float64)
        wrong = ~np.isclose(found, expected, rtol, atol, equal_nan=True)
    else:
        wrong = found != expected
    if not wrong.any():
        return None
    at = tuple(map(int, np.argwhere(wrong)[0]))
    return f"differs in {wrong.sum()}/{wrong.size}; {list(at)} is {found[at]}, not {expected[at]}"


def with_constants(model, inputs):
    """Makes initializers of all inputs but the first, as weights, axes and shapes are in files."""
    changed = onnx.ModelProto()
    changed.CopyFrom(model)
    changed.ir_version = max(changed.ir_version, 4)
    for declared, tensor in zip(model.graph.input[1:], inputs[1:], strict=True):
        changed.graph.initializer.append(as_proto(tensor))
        changed.graph.initializer[-1].name = declared.name
    del changed.graph.input[1:]
    return changed


def last_words(error):
    return " ".join(str(error).split("Status Message: ")[-1].split())[-400:]


def explain_refusal(model, error, log):
    # The log ends with the last node that was left out, if any was, and then a summary.
    if len(log) > 1 and log[-2].startswith("anydnn leaves out"):
        return "left", log[-2]
    if NO_FALLBACK in str(error) or NO_KERNEL in str(error):
        return "left", last_words(error)
    try:
        support.reference_session(model)
    except Exception as their_error:
        if NO_KERNEL not in str(their_error):
            return "unloadable", last_words(their_error)
    return "failed", last_words(error)


def run(case, device, has_constants):
    """Returns a verdict and its reason."""
    if not all(value.type.HasField("tensor_type") for value in case.model.graph.input):
        return "left", "an input is no tensor"
    for inputs, outputs in case.data_sets:
        model = with_constants(case.model, inputs) if has_constants else case.model
        options = support.whole_options()
        options.log_severity_level = 1
        options.intra_op_num_threads = 1
        if has_constants:  # or ONNX Runtime would do some of the work itself
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            with support.provider_log() as log:
                session = anydnn.onnxruntime.session(
                    model.SerializeToString(), options, device=device
                )
        except Exception as error:
            return explain_refusal(model.SerializeToString(), error, log)
        if not any(line.startswith("anydnn claims") and line[-2:] != " 0" for line in log):
            return "left", "ONNX Runtime folds the whole graph"

        feed = {d.name: to_value(x) for d, x in zip(model.graph.input, inputs, strict=False)}
        quiet = onnxruntime.RunOptions()
        quiet.log_severity_level = 4
        for _ in range(2):  # the second run reuses the first one's plan
            try:
                results = session.run_with_ort_values(None, feed, quiet)
            except Exception as error:
                return "failed", last_words(error)
            for index, (found, expected) in enumerate(zip(results, outputs, strict=True)):
                expected = numpy_helper.to_array(as_proto(expected))
                if reason := difference(to_array(found), expected, case):
                    return "wrong", f"output {index} {reason}"
    return "passed", ""
