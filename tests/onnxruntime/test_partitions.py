"""Which nodes the provider claims, and how it gets their constants."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import support
from numpy.testing import assert_allclose, assert_array_equal
from support import FOREIGN, anydnn, floats


class Partitions:
    def check(self, graph, inputs=None):
        """Compares with the CPU provider, and returns the log."""
        model = graph if isinstance(graph, bytes) else support.serialized(graph)
        session, log = support.logged_session(model, self.device)
        reference = support.reference_session(model)
        inputs = inputs or {"x": floats(1, -2, 3)}
        for _ in range(2):  # the second run places its tensors in one allocation
            with support.provider_log():
                results = session.run(None, inputs)
            for found, expected in zip(results, reference.run(None, inputs), strict=True):
                assert_allclose(found, expected, rtol=1e-6, strict=True)
        return log

    def test_unconnected_nodes_share_a_partition(self):
        log = self.check(
            "g (float[N] x) => (float[N] y, float[N] z) { y = Neg(x) z = Relu(x) }",
        )
        self.assertIn("anydnn claims 2 of 2 nodes; partitions: 1", log)

    def test_a_path_through_a_foreign_node_parts_them(self):
        log = self.check(f"""g (float[N] x) => (float[N] y) {{
            a = Neg(x)  b = Relu(x)  [twice] c = {FOREIGN} (a)  d = {FOREIGN} (b)
            e = Add(a, c)  y = Mul(e, d) }}""")
        self.assertIn("anydnn claims 4 of 6 nodes; partitions: 2", log)
        [reason] = [line for line in log if 'the Scaler node "twice": ' in line]
        self.assertIn("Scaler", reason.partition(": ")[2])

    def test_a_foreign_node_beside_them_does_not(self):
        log = self.check(f"""g (float[N] x) => (float[N] y, float[N] z) {{
            a = Neg(x)  b = {FOREIGN} (x)  y = Add(a, b)  z = {FOREIGN} (a) }}""")
        self.assertIn("anydnn claims 2 of 4 nodes; partitions: 1", log)

    def test_work_on_constants_joins_its_reader(self):
        model = support.serialized(f"""g (float[3] x) => (float[3] y) <float[3] w = {{1, 2, 3}}> {{
            [weights] v = Neg(w)  [first] a = Relu(x)  b = {FOREIGN} (a)
            [last] y = Mul(b, v) }}""")
        self.check(model)
        options = support.quiet_options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        session = anydnn.onnxruntime.session(model, options, device=self.device)
        partitions = [
            sorted(node.name for node in part.get_nodes())
            for part in session.get_provider_graph_assignment_info()
            if part.ep_name == anydnn.onnxruntime.PROVIDER
        ]
        self.assertCountEqual(partitions, [["first"], ["last", "weights"]])

    def test_random_graphs_form_no_cycle(self):
        generator = np.random.default_rng(1)
        for _ in range(30 if self.device == "cpu" else 2):
            names, nodes = ["x", "w"], []
            for i in range(12):
                a, b = generator.choice(names[-4:], 2)
                choices = [f"{FOREIGN} ({a})", f"Neg({a})", f"Add({a}, {b})", f"Sub({a}, {b})"]
                nodes.append(f"v{i} = {generator.choice(choices)}")
                names.append(f"v{i}")
            outputs = ", ".join(f"float[3] {name}" for name in names[2:])
            graph = (
                f"g (float[3] x) => ({outputs}) <float[3] w = {{1, 2, 3}}> {{{' '.join(nodes)}}}"
            )
            ours = sum(FOREIGN not in node for node in nodes)
            self.assertIn(f"claims {ours} of 12 nodes", " ".join(self.check(graph)))

    def test_a_node_that_nothing_reads_is_harmless(self):
        self.check(f"g (float[N] x) => (float[N] y) {{ unread = Neg(x)  y = {FOREIGN} (x) }}")

    def test_other_kinds_of_value_are_left_with_a_reason(self):
        log = self.check("""g (float[N] x) => (float[N] y) <int64 first = {0}> {
            s = SequenceConstruct(x)  [same] t = Identity(s)  u = SequenceAt(t, first)  y = Neg(u)
            }""")
        self.assertIn(
            'anydnn leaves out the Identity node "same": "s" is not known to be a dense tensor', log
        )

    def test_too_many_axes_are_left(self):
        shape = [1] * 12 + [2]
        graph = f"g (float{shape} x) => (float{shape} y) {{ y = Neg(x) }}"
        log = self.check(graph, {"x": np.ones(shape, np.float32)})
        self.assertIn("has 13 axes", " ".join(log))

    def test_branches_read_values_and_constants_from_outside(self):
        graph = """g (float[3] x, bool c) => (float[3] y) <float[3] w = {1, 2, 3}> {
            a = Neg(x)
            b = If(c) <then_branch = t () => (float[3] p) { p = Mul(a, w) },
                       else_branch = e () => (float[3] q) { q = Sub(a, w) }>
            y = Add(a, b) }"""
        for condition in (True, False):
            log = self.check(graph, {"x": floats(1, -2, 3), "c": np.array(condition)})
            branches = log.count("anydnn claims 1 of 1 nodes; partitions: 1")
            self.assertEqual(branches, 2 if support.VERSION >= (1, 24, 4) else 0)
            self.assertIn("anydnn claims 2 of 3 nodes; partitions: 2", log)

    @unittest.skipIf(support.VERSION < (1, 24, 4), "this ONNX Runtime keeps nested graphs")
    def test_a_loops_body_is_claimed(self):
        log = self.check("""g (float[3] x) => (float[3] y) <int64 n = {4}, bool go = {1}> {
            y = Loop(n, go, x) <body = b (int64 i, bool c, float[3] v) => (bool d, float[3] u) {
                d = Identity(c)  h = Add(v, x)  u = Neg(h) }> }""")
        self.assertRegex(" ".join(log), "claims [23] of 3 nodes")

    def test_a_function_is_claimed_as_its_body(self):
        model = support.serialized("""
            g (float[N] x) => (float[N] y) { a = Relu(x)  y = local.Square(a) }
            <domain: "local", opset_import: ["": 18]> Square (p) => (q) { q = Mul(p, p) }""")
        [y] = support.whole_session(model, self.device).run(None, {"x": floats(-1, 3)})
        assert_array_equal(y, [0, 9])

    def test_an_initializer_that_is_an_input_can_be_overridden(self):
        model = support.serialized(
            "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {3, 4}> { y = Mul(x, w) }"
        )
        session, x = support.whole_session(model, self.device), floats(1, 2)
        assert_array_equal(session.run(None, {"x": x})[0], [3, 8])
        assert_array_equal(session.run(None, {"x": x, "w": floats(5, 6)})[0], [5, 12])

    def test_constants_come_from_external_data(self):
        w = np.arange(5000, dtype=np.float32)
        model = support.parse(
            "g (float[5000] x) => (float[5000] y) { a = Add(x, w) y = Mul(a, w) }"
        )
        model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "modèle.onnx")
            onnx.save(model, path, save_as_external_data=True, location="weights")
            self.assertEqual(Path(folder, "weights").stat().st_size, w.nbytes)
            session = support.whole_session(path, self.device)
        assert_array_equal(session.run(None, {"x": w})[0], 2 * w * w)

    def test_empty_tensors_and_scalars_pass_between_providers(self):
        graph = f"""g (float[N] x, float s) => (float[N] y, float t) {{
            a = Mul(x, s)  b = {FOREIGN} (a)  y = Neg(b)  t = Neg(s) }}"""
        self.check(graph, {"x": floats(), "s": np.array(2, np.float32)})


class OnCpu(Partitions, support.OnCpu):
    pass


class OnGpu(Partitions, support.OnGpu):
    pass
