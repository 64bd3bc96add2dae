"""What the tests of the plug-in share."""

import contextlib
import functools
import os
import re
import tempfile
import unittest

import numpy as np
import onnx.parser
import onnxruntime
import package  # noqa: F401

# isort: split
import anydnn.onnxruntime

VERSION = tuple(map(int, onnxruntime.__version__.split(".")[:3]))

# An operator that anydnn lacks and the CPU provider has. This one doubles its input.
FOREIGN = "ai.onnx.ml.Scaler <offset = [0.0], scale = [2.0]>"


def quiet_options():
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return options


def whole_options():
    """For a session that fails unless anydnn has every node."""
    options = quiet_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return options


def whole_session(model, device, **settings):
    return anydnn.onnxruntime.session(model, whole_options(), device=device, **settings)


def reference_session(model):
    return onnxruntime.InferenceSession(model, quiet_options(), providers=["CPUExecutionProvider"])


def parse(graph, opset=18):
    """A model of a graph in ONNX's textual syntax."""
    imports = f'"": {opset}, "ai.onnx.ml": 3, "local": 1'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {graph}")


def serialized(graph, opset=18):
    return parse(graph, opset).SerializeToString()


@contextlib.contextmanager
def provider_log():
    """Gives a list that afterwards has what the plug-in wrote to ONNX Runtime's log."""
    lines = []
    with tempfile.TemporaryFile() as file:
        saved = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            lines += re.findall(r"\] (anydnn [^\x1b\n]*)", file.read().decode(errors="replace"))


def logged_session(model, device):
    """A session that may fall back, with the graph as it is written, and the plug-in's log."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 0
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    with provider_log() as lines:
        session = anydnn.onnxruntime.session(model, options, device=device)
    return session, lines


def floats(*values):
    return np.array(values, np.float32)


def run_quietly(session, inputs):
    options = onnxruntime.RunOptions()
    options.log_severity_level = 4
    return session.run(None, inputs, options)


@functools.cache
def gpu_count():
    return len(anydnn.devices()) - 1


class OnCpu(unittest.TestCase):
    device = "cpu"


class OnGpu(unittest.TestCase):
    device = "gpu:0"

    def setUp(self):
        if gpu_count() == 0:
            self.skipTest("there is no GPU engine")
