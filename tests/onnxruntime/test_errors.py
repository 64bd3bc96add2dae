"""Bad inputs give errors that name the node and the cause, and the session goes on."""

import numpy as np
import support
from numpy.testing import assert_array_equal
from support import anydnn, floats


class Errors:
    def session(self, graph):
        return support.whole_session(support.serialized(graph), self.device)

    def assert_refused(self, session, inputs, *patterns):
        with self.assertRaises(Exception) as caught:
            support.run_quietly(session, inputs)
        for pattern in patterns:
            self.assertRegex(str(caught.exception).split("Status Message: ")[-1], pattern)
        self.assertEqual(session.get_providers()[0], anydnn.onnxruntime.PROVIDER)

    def test_shapes_that_disagree(self):
        session = self.session(
            "g (float[N] a, float[M] b) => (float[N] y) { n = Neg(a)  [join] y = Add(n, b) }"
        )
        self.assert_refused(session, {"a": floats(1, 2, 3), "b": floats(1, 2)}, "join", "3.*2|2.*3")
        assert_array_equal(session.run(None, {"a": floats(1, 2), "b": floats(5, 5)})[0], [4, 3])

    def test_an_index_outside_its_table(self):
        session = self.session("""g (int64[N] i) => (float[N] y) <float[3] table = {5, 6, 7}> {
            [lookup] y = Gather(table, i) }""")
        for index in (3, -4, 2**40, -(2**63)):
            self.assert_refused(session, {"i": np.array([0, index])}, "lookup", "index|indices")
            assert_array_equal(session.run(None, {"i": np.array([2, -3])})[0], [7, 5])

    def test_a_shape_of_the_wrong_size(self):
        session = self.session(
            "g (float[4] x, int64[2] s) => (float[A, B] y) { [fold] y = Reshape(x, s) }"
        )
        x = floats(1, 2, 3, 4)
        self.assert_refused(session, {"x": x, "s": np.array([3, 2])}, "fold")
        assert_array_equal(session.run(None, {"x": x, "s": np.array([-1, 2])})[0], [[1, 2], [3, 4]])

    def test_an_output_that_no_device_has_room_for(self):
        session = self.session(
            "g (float[1] x, int64[2] s) => (float[A, B] y) { [grow] y = Expand(x, s) }"
        )
        # A host that overcommits grants a terabyte, and then kills the process.
        for side in (2**40,) if self.device == "cpu" else (2**19, 2**40):
            inputs = {"x": floats(1), "s": np.array([side, side])}
            self.assert_refused(session, inputs, "no room|allocat|memory|elements|large")
        assert_array_equal(session.run(None, {"x": floats(1), "s": np.array([1, 2])})[0], [[1, 1]])

    def test_a_nodes_name_stays_text(self):
        model = support.parse("g (float[N] a, float[M] b) => (float[N] y) { y = Add(a, b) }")
        model.graph.node[0].name = "größe %s%n"
        session = support.whole_session(model.SerializeToString(), self.device)
        self.assert_refused(session, {"a": floats(1, 2, 3), "b": floats(1, 2)}, "größe %s%n")

    def test_a_long_name_is_not_cut_inside_a_character(self):
        for start in ("", "a"):
            model = support.parse("g (float[N] a, float[M] b) => (float[N] y) { y = Add(a, b) }")
            model.graph.node[0].name = start + "é" * 2000
            session = support.whole_session(model.SerializeToString(), self.device)
            self.assert_refused(session, {"a": floats(1, 2, 3), "b": floats(1, 2)}, "éééé")


class OnCpu(Errors, support.OnCpu):
    pass


class OnGpu(Errors, support.OnGpu):
    pass
