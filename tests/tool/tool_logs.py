"""Replaying logs, and anydnn check. The .log files are output of oneDNN 3.13."""

import json
import os
import re
import tempfile
import unittest

from tool_commands import QUICKLY, ROOT, TOOL, run

LOG = ROOT / "tests/tool/onednn.log"
VARIANTS = ROOT / "tests/tool/onednn_variants.log"
LAYER = "alg:convolution_direct,mb1_ic4oc8_ih6oh3kh3sh2dh0ph1_iw6ow3kw3sw2dw0pw1"
CONVOLUTION = (
    "onednn_verbose,v1,primitive,exec,cpu,convolution,jit,forward_inference,"
    "src:u8::blocked:acdb::f0 "
    "wei:s8:ap:blocked:Acdb16a::f0 bia:undef::undef::: dst:f32::blocked:abcd::f0,"
    f"attr-scratchpad:user attr-scales:wei:1:f32 attr-post-ops:eltwise_relu ,{LAYER},"
)
EARLIER_CONVOLUTION = (
    "onednn_verbose,1693533460193.3,exec,cpu,convolution,jit,forward_inference,"
    "src_u8::blocked:acdb:f0 "
    "wei_s8:ap:blocked:Acdb16a:f0 bia_undef::undef::f0 dst_f32::blocked:abcd:f0,"
    f"attr-scales:wei:1 attr-post-ops:eltwise_relu ,{LAYER},"
)
RELU = (
    "onednn_verbose,primitive,exec,cpu,eltwise,jit,forward_inference,"
    "data_f32::blocked:ab:16x1:f0 diff_undef::undef:::,,alg:eltwise_relu alpha:0 beta:0,4x8,"
)


def replay(text, *words):
    with tempfile.NamedTemporaryFile() as log:
        log.write(text.encode())
        log.flush()
        return run(*QUICKLY, *words, f"--log={log.name}")


def measurements(text):
    return json.loads(replay(text, "--format=json").stdout)["trials"]


def executions(text):
    """Each line's primitive, direction, names of tensors, settings and descriptor."""
    lines = [x.split(",") for x in text.splitlines() if ",exec," in x]
    return {(x[5], x[7], re.sub(r":\S*", "", x[8]), x[10], x[11]) for x in lines}


class OwnLog(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        attention = "--attention --alg=full,causal --dir=FWD_I,BWD_D 1x4x3x8:1x2x5x8"
        cls.words = f"--log={LOG}", *attention.split()
        cls.log = run(*QUICKLY, *cls.words, ONEDNN_VERBOSE="1").stdout

    def test_every_primitive_replays_as_the_problem_that_ran(self):
        def problems(found):
            keys = "primitive", "algorithm", "flops", "groups", "kernel"
            return {
                str(
                    [t[k] for k in keys]
                    + [(o["role"], o["type"], o["dims"]) for o in t["operands"]]
                )
                for t in found
            }

        replayed = measurements(self.log)
        self.assertEqual([m["error"] for m in replayed if m["error"]], [])
        self.assertEqual(len({m["primitive"] for m in replayed}), 21)
        first = json.loads(run(*QUICKLY, "--format=json", *self.words).stdout)["trials"]
        self.assertEqual(problems(replayed), problems(first))

    def test_settings_and_descriptors_are_onednns(self):
        ours, theirs = executions(self.log), executions(LOG.read_text())
        self.assertLessEqual({x[:1] + x[3:] for x in theirs}, {x[:1] + x[3:] for x in ours})

    def test_these_primitives_name_their_tensors_as_onednn_does(self):
        wanted = {
            line
            for line in executions(LOG.read_text())
            if line[0] in ("lrn", "resampling", "shuffle") or "vanilla_lstm" in line[3]
        }
        self.assertEqual(len(wanted), 6)
        self.assertLessEqual(wanted, executions(self.log))


class Logs(unittest.TestCase):
    def test_each_line_of_a_real_log_replays(self):
        found = measurements(LOG.read_text())
        self.assertEqual([m["error"] for m in found if not m["time_us"]], [])
        self.assertEqual(len(found), LOG.read_text().count(",exec,"))
        self.assertEqual(len({m["primitive"] for m in found}), 20)

    def test_calls_add_up_and_the_longest_comes_first(self):
        text = f"{CONVOLUTION}2.5\nepoch 1: {RELU}1\n{RELU}3\n"
        found = [(t["primitive"], t["logged_calls"], t["logged_us"]) for t in measurements(text)]
        self.assertEqual(found, [("eltwise", 2, 2000), ("conv", 1, 2500)])
        self.assertIn("3 of 3 calls replayed: 6.500 ms in the log", replay(text).stdout)

    def test_tensors_keep_their_types_and_layouts(self):
        layer, relu = measurements(f"{CONVOLUTION}2\n{RELU}1\n")
        src, weights, dst, scales = layer["operands"]
        self.assertEqual((src["type"], src["strides"]), ("u8", [144, 1, 24, 4]))
        self.assertEqual((weights["type"], weights["dims"]), ("s8", [8, 4, 3, 3]))
        self.assertEqual((dst["strides"], scales["dims"]), ([72, 9, 3, 1], [8]))
        self.assertEqual(relu["operands"][0]["strides"], [16, 1])

    def test_earlier_releases_and_other_systems_read_the_same(self):
        clean = measurements(f"{CONVOLUTION}1\n")[0]["operands"]
        for text in f"{EARLIER_CONVOLUTION}1\n", f"\ufeff{CONVOLUTION}1\r\n\r\n":
            self.assertEqual([m["operands"] for m in measurements(text)], [clean])

    def test_what_cannot_run_is_named_and_stops_nothing(self):
        done = replay(f"{RELU}1\n{RELU.replace('eltwise,', 'fft,')}2\n{RELU[:60]}")
        self.assertEqual(done.returncode, 1)
        self.assertIn(":2: the tool has no primitive 'fft'", done.stdout)
        self.assertIn(":3: the line has 4 fields", done.stdout)
        self.assertIn("1 of 3 calls replayed", done.stdout)

    def test_a_file_without_executions_is_bad_input(self):
        done = replay(f"{RELU.replace('exec', 'create:cache_miss')}1\n")
        self.assertEqual(done.returncode, 2)
        self.assertIn("ONEDNN_VERBOSE=1", done.stderr)

    def test_the_right_padding_is_inferred_where_input_is_left_over(self):
        for problem in "--conv ic1oc1iw5ow2kw3sw2pw2", "--deconv ic1oc1iw11ow34kw1sw3pw0":
            self.assertEqual(run(*QUICKLY, *problem.split()).returncode, 0, problem)


class Variants(unittest.TestCase):
    """The rarer cells, post-ops and attributes."""

    def test_each_line_replays_and_is_right(self):
        text = VARIANTS.read_text()
        self.assertEqual(sum(bool(t["time_us"]) for t in measurements(text)), text.count(",exec,"))
        done = run("check", "--engine=cpu", "--impls=all", f"--log={VARIANTS}")
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_our_own_log_of_them_replays_alike(self):
        def operands(found):
            return sorted([(o["role"], o["type"], o["dims"]) for o in t["operands"]] for t in found)

        lines = [
            x for x in VARIANTS.read_text().splitlines() if re.search("dw:|dropout|rounding", x)
        ]
        depthwise = "--conv --dt=bf16:bf16:f32 --attr-post-ops=dw:k3s2p1:bf16 mb1ic4ih7oc8kh1"
        with tempfile.NamedTemporaryFile("w") as log:
            print(*lines, sep="\n", file=log, flush=True)
            words = f"--log={log.name}", *depthwise.split()
            first = json.loads(run(*QUICKLY, "--format=json", *words).stdout)["trials"]
            ours = run(*QUICKLY, *words, ONEDNN_VERBOSE="1").stdout
        self.assertEqual(operands(measurements(ours)), operands(first))
        for word in "dropout:ab:s64:0:0", "dropout:undef:s64:1:0", "rounding-mode:dst:stochastic":
            self.assertIn(word, ours)

    def test_scales_keep_their_tensors_in_our_own_log(self):
        depthwise = "--conv --dt=u8:s8:u8 --attr-post-ops=dw:k3s1p1 mb1ic4ih7oc8kh1"
        for problem, names in (
            ("--concat 4x8:4x6:4x2", "msrc2"),
            (depthwise, "dst attr_post_op_dw_dst attr_post_op_dw_wei"),
        ):
            kind, *rest = problem.split()
            scales = "+".join(f"{name}:common:2" for name in names.split())
            words = kind, f"--attr-scales={scales}", *rest
            ours = run(*QUICKLY, *words, ONEDNN_VERBOSE="1").stdout
            for name in names.split():
                self.assertRegex(ours, f"[:+]{name}:0:f32")
            (m,) = measurements("\n".join(line for line in ours.splitlines() if "scales:" in line))
            self.assertTrue(m["time_us"], problem)

    def test_each_gets_its_tensors(self):
        lines = VARIANTS.read_text().splitlines()
        for word, role, kind, dims in (
            ("wei_peephole", "wei_peephole", "f32", [1, 1, 3, 8]),
            ("diff_wei_proj", "diff_wei_proj", "f32", [1, 1, 8, 4]),
            ("sic512", "wei_iter", "s8", [4, 1, 512, 4, 256]),
            ("lbr_augru", "attention", "f32", [3, 2, 1]),
            ("qparams", "wei_iter", "s8", [1, 1, 8, 4, 8]),
            ("4x8:1x8:4x1", "condition", "s8", [4, 1]),
            ("dw:k3s2p1", "dst", "f32", [1, 32, 4, 4]),
            ("msrc1", "src-scale", "f32", [1]),
            ("dropout:ab", "mask", "u8", [4, 6]),
            ("stochastic", "rounding-seed", "s32", [1]),
        ):
            (m,) = measurements(next(line for line in lines if word in line))
            found = [(o["role"], o["type"], o["dims"]) for o in m["operands"]]
            self.assertIn((role, kind, dims), found)


class Check(unittest.TestCase):
    def test_every_implementation_on_the_cpu_is_right(self):
        done = run("check", "--engine=cpu", "--impls=all", "--format=json", f"--log={LOG}")
        self.assertEqual(done.returncode, 0, done.stdout)
        last = {t["setup"] + t["descriptor"]: t for t in json.loads(done.stdout)["trials"]}
        self.assertEqual({m["verdict"] for m in last.values()}, {"reference"})

    def test_a_device_that_computes_nothing_is_wrong(self):
        path = f"{TOOL.parent / 'tests/mock'}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        mock = {"ANYDNN_DEVICES": "cuda", "LD_LIBRARY_PATH": path}
        done = run("check", "--engine=gpu", "--eltwise", "4x8", ANYDNN_CACHE_DIR="", **mock)
        if done.returncode == 3:
            self.skipTest("the mock of CUDA needs NVRTC")
        self.assertEqual(done.returncode, 1)
        self.assertIn("dst is off by", done.stdout)


if __name__ == "__main__":
    unittest.main()
