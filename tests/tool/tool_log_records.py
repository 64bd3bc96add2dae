"""No execution in a log is dropped, whatever ran and however the file was saved."""

import tempfile
import unittest

from tool_commands import QUICKLY, run
from tool_logs import RELU, measurements, replay

START = "onednn_verbose,v1,primitive,exec,"
GEMM = (
    "onednn_verbose,exec,cpu,gemm_api,,undef,src_{0}::blocked:ab:f0 wei_{1}::blocked:ba:f0 "
    "dst_{2}::blocked:ab:f0,{3},,10x4:4x16,0.03\n"
)
SDPA = (
    START + "gpu,sdpa,ocl:micro,{0},query:f16::blocked:acbd::f0 key:f16::blocked:abdc::f0 "
    "val:f16::blocked:abcd::f0 {1}dst:f16::blocked:abcd::f0,{2},"
    "alg:softmax_accurate_inf_as_zero {3}scl:div:f16:host,1x2x3x8:1x2x8x5:1x2x5x8,0.5\n"
)
REORDER = START + "{0},reorder,jit,undef,src:f32::blocked:ba::f0 dst:f32::{1}:f0,,{2},12x8,0.002\n"


def partition(kind, operations, *tensors):
    """A tensor is its dimensions and its strides. The last one is the output."""
    names = [f"in{i}" for i in range(len(tensors) - 1)] + ["out0"]
    spelt = (f"{name}_f16:0:strided:undef:{t}" for name, t in zip(names, tensors, strict=True))
    return (
        f"onednn_verbose,v1,graph,exec,gpu,100001,{kind},{';'.join('o' * operations)},,"
        f"{' '.join(spelt)},fpm:strict,scratchpad:0,sdp_primitive_v1_kernel_t,dnnl_backend,9.5\n"
    )


def operands(text):
    (trial,) = measurements(text)
    assert trial["time_us"], trial["error"]
    return {o["role"]: (o["type"], o["dims"], o["strides"]) for o in trial["operands"]}


class Replayed(unittest.TestCase):
    def test_gemm_calls(self):
        found = operands(GEMM.format("f32", "f32", "f32", ""))
        self.assertEqual(found["wei"], ("f32", [4, 16], [1, 4]))
        extras = "lda:7 ldb:9 attr-scales:src:common:2 attr-post-ops:sum:1 "
        found = operands(GEMM.format("u8", "s8", "s32", extras))
        self.assertEqual(found["src"], ("u8", [10, 4], [7, 1]))
        self.assertEqual(found["wei"], ("s8", [4, 16], [1, 9]))
        self.assertIn("src-scale", found)

    def test_onednns_attention(self):
        found = operands(SDPA.format("undef", "msk:f32::blocked:abcd::f0 ", "", "msk:1d "))
        self.assertEqual(found["src"], ("f16", [1, 2, 3, 8], [48, 8, 16, 1]))
        self.assertEqual(found["keys"], ("f16", [1, 2, 5, 8], [80, 40, 8, 1]))
        self.assertEqual(found["mask"][:2], ("f32", [1, 1, 1, 5]))
        self.assertIn(
            "diff_keys", operands(SDPA.format("backward", "", "", "msk:causal:top_left "))
        )

    def test_the_librarys_own_attention(self):
        options = "--window=2:1 --mask=buffer_2d --mdt=bf16 --with-key-lengths=true"
        words = f"--attention {options} 2x4x3x8:2x2x5x8:2x2x5x4".split()
        log = run(*QUICKLY, *words, ONEDNN_VERBOSE="1").stdout
        found = operands(log)
        self.assertEqual(found["mask"][:2], ("bf16", [1, 1, 3, 5]))
        self.assertEqual((found["key_lengths"][1], found["dst"][1]), ([2], [2, 4, 3, 4]))
        self.assertIn("--window=2:1", replay(log).stdout)

    def test_a_partition_of_attention(self):
        same = "1x2x3x4:24s4s8s1"
        text = partition("sdp", 4, same, same, "1:1", same, same)
        self.assertEqual(operands(text)["keys"], ("f16", [1, 2, 3, 4], [24, 4, 8, 1]))
        self.assertIn("1 of 1 calls replayed: 9.500 ms in the log", replay(text).stdout)

    def test_one_with_grouped_queries_transposed_keys_and_a_mask(self):
        queries = "1x2x3x4x8:192s96s32s8s1"
        keys, values = "1x2x1x8x5:80s40s40s1s8", "1x2x1x5x8:80s40s40s8s1"
        mask = "1x1x1x1x5:5s5s5s5s1"
        found = operands(partition("sdp", 5, queries, keys, "1:1", mask, values, queries))
        self.assertEqual(found["src"][1:], ([1, 6, 4, 8], [192, 32, 8, 1]))
        self.assertEqual(found["keys"][1:], ([1, 2, 5, 8], [80, 40, 8, 1]))
        self.assertEqual(found["mask"][1], [1, 1, 1, 5])

    def test_a_partitions_time_is_not_added_to_its_primitives(self):
        output = replay(f"{RELU}2\n" + partition("unary_post_ops", 1, "4:1", "4:1")).stdout
        self.assertIn("1 of 1 calls replayed: 2.000 ms in the log", output)
        self.assertIn("The others took 9.500 ms", output)

    def test_reorders(self):
        for engine, layout, settings, expected in (
            ("cpu", "blocked:Ba4b:", "", "--dtag=Ba4b"),
            ("cpu", "blocked:aB8b:24x8", "", "--dtag=aB8b"),
            ("cpu2gpu", "blocked:ab:", "", "--cross-engine=cpu2gpu"),
            ("cpu", "blocked:ab:", "runtime-dim-mask:1", "--runtime_dim_mask=1"),
        ):
            (trial,) = measurements(REORDER.format(engine, layout, settings))
            self.assertTrue(trial["time_us"], trial["error"])
            self.assertIn(expected, trial["setup"])

    def test_attributes_in_the_logs_spelling(self):
        for types, logged, expected in (
            ("f32", "attr-scales:src0:0:f32:host_scalar", "src0:host_scalar:f32"),
            ("f8_e4m3", "attr-scales:dst:3:e8m0:1x32:dynamic_mx", "dst:mx:e8m0:1x32"),
            ("f32", "attr-acc:relaxed", "--attr-acc-mode=relaxed"),
            ("f32", "attr-post-ops:binary_add:f32:3:ab:40x1", "binary_add:f32:3:ab:40x1"),
            ("f32", "attr-dropout:s64:1:1", "--attr-dropout=0.5:1:any:1:1"),
        ):
            line = GEMM.format(types, types, types, logged).replace("4x16", "4x32")
            (trial,) = measurements(line)
            self.assertTrue(trial["time_us"], trial["error"])
            self.assertIn(expected, trial["setup"])

    def test_a_parameter_that_the_algorithm_ignores(self):
        self.assertIn("dst", operands(RELU.replace("beta:0", "beta:1") + "1\n"))


class Listed(unittest.TestCase):
    def test_each_has_its_line_its_reason_and_its_time(self):
        same = "1x2x3x4:24s4s8s1"
        earlier = "onednn_graph_verbose,exec,cpu,1,matmul_post_ops,m,,in0_f32:0,fpm:strict,b,1\n"
        for text, cause in (
            (partition("convolution_post_ops", 2, same, same, same), "partition's operations"),
            (earlier, "partition's operations"),
            (partition("sdp", 8, same, same, "1:1", "1:1", same, same), "not just two products"),
            (partition("sdp", 3, same, "1x2x7x7:98s49s7s1", same, same), "not queries, keys"),
            ("onednn_verbose,v1,graph,exec,cpu,gen_index,0,0.1\n", "within a graph partition"),
            ("onednn_verbose,v1,primitive,exec:external,CpuGemm,0.1\n", "another library's"),
            ("onednn_verbose,v1,ukernel,exec,cpu,brgemm,,undef,,,bs:1,2x2:2x2,1\n", "microkernel"),
            (START + "gpu,zero_pad,ref,undef,data:f32::blocked:aB8b::f0,,,2x3,1\n", "padding"),
            (SDPA.format("undef", "", "attr-scales:key:3:f16", ""), "quantised keys"),
            (REORDER.format("cpu", "blocked:Ab3a:", ""), "Ab3a: the API cannot describe"),
            (REORDER.format("cpu", "sparse:packed:", ""), "format 'sparse'"),
        ):
            with self.subTest(cause):
                (trial,) = measurements(f"other output\n{text}{text}")
                self.assertRegex(trial["error"], f":2: .*{cause}")
                self.assertEqual(trial["logged_calls"], 2)
                self.assertGreater(trial["logged_us"], 0)
                self.assertEqual(replay(text).returncode, 1)
                self.assertRegex(replay(text, "--mode=L").stdout, f"^# .*{cause}")

    def test_a_line_without_its_time_is_not_counted_with_whole_ones(self):
        found = measurements(f"{RELU}1\n{RELU[:-1]}\n{RELU}\n")
        self.assertEqual([bool(t["error"]) for t in found], [False, True, True])


class Saved(unittest.TestCase):
    def test_as_a_clean_file(self):
        for text in (
            f"\ufeff{RELU}1.5\r\n\r\n{RELU}1.5\r\n",
            f"{RELU}1.5\r{RELU}1.5\r",
            f" 50%|##  |\r{RELU}1.5{RELU}1.5",
            f"\0\0[rank 0] {RELU}1.5 loss=1, step=2\n\x1b[0m{RELU}1.5\x1b[0m\n",
            f'{{"log":"{RELU}1.5\\n","stream":"stdout"}}\n{RELU}1.5,,,\n',
            f"{RELU}1,5\n{RELU}15e-1\n",
        ):
            found = [(t["error"], t["logged_calls"], t["logged_us"]) for t in measurements(text)]
            self.assertEqual(found, [("", 2, 1500)], text)

    def test_utf16_is_named(self):
        for encoding in "utf-16", "utf-16-be":
            with tempfile.NamedTemporaryFile("w", encoding=encoding) as log:
                print(f"{RELU}1", file=log, flush=True)
                done = run(*QUICKLY, f"--log={log.name}")
            self.assertEqual(done.returncode, 2)
            self.assertIn("is in UTF-16", done.stderr)


if __name__ == "__main__":
    unittest.main()
