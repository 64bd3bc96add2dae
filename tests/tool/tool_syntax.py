"""What a line of benchdnn means. The library's log shows the primitive that was really made."""

import json
import tempfile
import unittest
from pathlib import Path

from tool_commands import QUICKLY, ROOT, run

LAYER = "mb1ic4ih6oc4kh3"


def trials(line):
    done = run(*QUICKLY, "--format=json", *line.split())
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["trials"]


def operands(line):
    (trial,) = trials(line)
    assert not trial["error"], trial["error"]
    return {operand["role"]: operand for operand in trial["operands"]}


def logged(line):
    """The fields of its executions, from the propagation kind to the descriptor."""
    log = run(*QUICKLY, *line.split(), ONEDNN_VERBOSE="1").stdout
    (found,) = {",".join(x.split(",")[7:-1]) for x in log.splitlines() if ",exec," in x}
    return found


def listed(*words):
    done = run("bench", "--mode=L", *words)
    assert done.returncode == 0, done.stderr
    return [line.removeprefix("--reset ") for line in done.stdout.splitlines()]


class Defaults(unittest.TestCase):
    def test_directions(self):
        for line in (
            f"--conv {LAYER}",
            f"--deconv {LAYER}",
            "--ip ic4oc4",
            "--pool ic4ih6kh3",
            "--eltwise --alg=tanh 4",
            "--softmax 2x4",
            "--lnorm 2x4",
            "--bnorm ic4ih3",
            "--gnorm g2ic4ih3",
            "--lrn ic4ih3",
            "--prelu 2x4:1x4",
            "--resampling ic4ih3oh5",
            "--shuffle 2x4",
        ):
            self.assertRegex(logged(line), "^forward_training,", line)
        for line in "--rnn sic4", "--sdpa 2x4:4x3:3x4", f"--conv --dir=FWD_I {LAYER}":
            self.assertRegex(logged(line), "^forward_inference,", line)

    def test_a_bias_is_f32_unless_it_is_given_a_type(self):
        for options, expected in (
            ("--dt=f16", "f32"),
            ("--dt=bf16 --dir=BWD_WB", "f32"),
            ("--bia-dt=bf16", "bf16"),
            ("--bia-dt=undef", "f32"),
            ("--dir=FWD_D", None),
            ("--dir=FWD_I", None),
            ("--dir=BWD_D --bia-dt=f32", None),
        ):
            for problem in f"--conv {options} {LAYER}", f"--ip {options} ic4oc4":
                found = operands(problem)
                bias = found.get("bia") or found.get("diff_bia") or {}
                self.assertEqual(bias.get("type"), expected, problem)

    def test_a_matmuls_bias_lies_along_dimension_1(self):
        for mask, dims in ("", [1, 3, 1]), ("4", [1, 1, 5]), ("14", [1, 3, 5]):
            found = operands(f"--matmul --bia-dt=f32 --bia_mask={mask} 2x3x4:2x4x5")
            self.assertEqual(found["bia"]["dims"], dims)

    def test_eltwise_tries_the_parameters_that_its_algorithm_has(self):
        def count(options):
            return len(listed("--eltwise", *options.split(), "8"))

        algorithms = "tanh", "relu", "relu_dst", "soft_relu", "clip", "linear"
        self.assertEqual([count(f"--alg={name}") for name in algorithms], [1, 3, 2, 2, 6, 9])
        self.assertEqual(count("--alg=tanh,elu --alpha=0,1,2 --beta=0,1"), 4)

    def test_epsilon(self):
        for descriptor, epsilon in ("ic4ih3", 1 / 16), ("ic4ih3_eps0.5n'eps2'", 0.5):
            for line in f"--bnorm {descriptor}", f"--gnorm g2{descriptor}":
                self.assertEqual(trials(line)[0]["epsilon"], epsilon)

    def test_a_deduced_destination_has_the_first_sources_type(self):
        for line in "--sum --sdt=bf16:f32 {} 2x4", "--concat --sdt=bf16 {} 2x4:2x4":
            for options, expected in ("--ddt=u8", "bf16"), ("--ddt=u8 --dtag=any", "u8"):
                self.assertEqual(operands(line.format(options))["dst"]["type"], expected)

    def test_layouts_that_are_left_to_the_library(self):
        for line, tensor in (
            ("--binary --stag= 2x4:2x4", "f0 src"),
            ("--prelu 2x4:1x4", "wei"),
            ("--lnorm --tag=nc 2x4", "dst"),
            ("--gnorm --tag=axb g2ic4ih3", "dst"),
        ):
            self.assertIn(f"{tensor}:f32:a:", logged(line))


class Options(unittest.TestCase):
    def test_policies(self):
        product, grouped = "--matmul {} 2x3x4:2x4x5", "--conv {} g2ic4oc6ih3kh1"
        for line, attribute, expected in (
            (product, "post-ops=add:f32:per_oc", "binary_add:f32:2"),
            (product, "post-ops=prelu:per_oc", "prelu:2"),
            (product, "scales=dst:per_oc", "dst:2:f32"),
            (product, "scales=wei:per_oc", "wei:4:f32"),
            (product, "scales=wei:per_ocic", "wei:6:f32"),
            (grouped, "scales=wei:per_oc", "wei:3:f32"),
            (f"--conv {{}} {LAYER}", "scales=wei:per_oc", "wei:1:f32"),
            ("--binary {} 8:8", "post-ops=add:f32:per_oc", "binary_add:f32:0"),
        ):
            self.assertRegex(logged(line.format(f"--attr-{attribute}")), f":{expected}[, ]")

    def test_a_value_of_zero_is_not_random(self):
        found = operands("--reorder --sdt=u8 --attr-zero-points=src:common:0 4x4")
        self.assertEqual((found["src-zero"]["constant"], found["src"]["constant"]), (0, None))

    def test_options_reach_the_primitive(self):
        for line, expected in (
            (f"--conv --attr-scratchpad=user {LAYER}", "attr-scratchpad:user"),
            (f"--conv --attr-deterministic=true {LAYER}", "attr-deterministic:1"),
            (f"--conv --cfg=u8s8s32 {LAYER}", "src:u8.* wei:s8.* dst:s32"),
            ("--matmul --strides=9x1::1x7 3x4:4x5", "src:f32::blocked:ab:9x1.*:ba:1x7"),
            ("--matmul --attr-post-ops=tanh_dst 3x4:4x5", "eltwise_tanh_use_dst_for_bwd"),
            ("--matmul --attr-dropout=0.5:1:ab:7:true 3x4:4x5", "dropout:ab:s64:1:1"),
            ("--eltwise --alg=abs --mb=7 2x4", ",7x4$"),
            ("--softmax --mb=7 2x4", ",7x4$"),
            ("--resampling --sdt=bf16 --ddt=u8 ic4ih3oh5", "src:bf16.* dst:u8"),
            ("--rnn --l=2 --t=3 --mb=0 mb5sic4", ",l2t3mb5sic4"),
            ("--rnn --prop=BWD_DW sic4", "^backward,"),
            ("--rnn --cfg=f32u8f32u8 --alg=VANILLA_GRU sic4", "src_layer:u8.* src_iter:f32"),
            ("--rnn --tag=tnc:any:tnc t2sic4", "src_layer:f32::blocked:abc:9x4x1"),
            ("--sum --sdt=f32 2x4", "^undef,src:[^ ]* dst:"),
        ):
            self.assertRegex(logged(line), expected)
        found = operands("--lnorm --tag=tnc --stat_tag=nt --ss_dt=bf16 --flags=C 2x3x4")
        self.assertEqual((found["mean"]["strides"], found["scale"]["type"]), ([1, 2], "bf16"))

    def test_tags(self):
        for tag, dims, expected in (
            ("ntc", "2x3x4", "bac"),
            ("ldgoi", "2x3x4x5x6", "abdec"),
            ("aBx8b", "2x16x3", "aBc8b"),
            ("ABx16a16b", "32", "A16a"),
            ("Ba4b", "12x8", "Ba4b"),
            ("Cba4c", "5x6x8", "Cba4c"),
            ("dAcb8a", "16x6x7x3", "dAcb8a"),
        ):
            self.assertIn(f"dst:f32::blocked:{expected}:", logged(f"--reorder --dtag={tag} {dims}"))

    def test_sdpa_has_transposed_keys_and_two_causal_masks(self):
        def attention(mask, queries, keys):
            line = f"--sdpa --mask={mask} 1x1x{queries}x4:1x1x4x{keys}:1x1x{keys}x4"
            return operands(line), trials(line)[0]["flops"] / 16, logged(line)

        found, pairs, _ = attention("causal_bottom_right", 2, 5)
        self.assertEqual(
            (found["keys"]["dims"][2:], found["keys"]["strides"][2:]), ([5, 4], [1, 5])
        )
        self.assertEqual(pairs, 4 + 5)
        found, pairs, _ = attention("causal_top_left", 2, 5)
        self.assertEqual((found["key_lengths"]["constant"], pairs), (2, 1 + 2))
        _, pairs, log = attention("causal_top_left", 5, 2)
        self.assertEqual(pairs, 1 + 2 + 2 + 2 + 2)
        self.assertIn("window:-1:3", log)
        self.assertEqual(attention("buffer_1d", 2, 5)[0]["mask"]["dims"], [1, 1, 1, 5])

    def test_the_rarer_options_run_and_are_right(self):
        batch = f"--batch={ROOT / 'tests/tool/variants.batch'}"
        for words in QUICKLY, ("check", "--engine=cpu", "--impls=all"):
            done = run(*words, batch)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            self.assertNotIn("skipped", done.stdout)

    def test_those_of_benchdnns_own_run_change_nothing(self):
        steering = (
            "--mode=C -v2 --cold-cache=all --allow-enum-tags-only=0 --fast-ref=false "
            "--perf-template=%prb%,%-time% --max-ms-per-prb=3e1 --ctx-init=2:0:1 --summary=no-impl"
        )
        self.assertEqual(listed(*steering.split(), "--conv", LAYER), [f"--conv {LAYER}"])


class Runs(unittest.TestCase):
    def test_a_refusal_is_named_and_stops_nothing(self):
        for line, cause in (
            ("--matmul --grouped=0:2:1+1 2x4:2x4x5", "--grouped is not supported"),
            ("--reorder --oflag=s8s8_comp:1 4x4", "--oflag is not supported"),
            ("--rnn --skip-nonlinear=true sic4", "--skip-nonlinear is not supported"),
            ("--reorder --dtag=Ab3a 4x4", "Ab3a: the API cannot describe"),
            ("--reorder --dtag=undef 4x4", "cannot be undef"),
            ("--reorder --dtag=nchw 4x4", "nchw has 4 dimensions"),
            ("--matmul --attr-post-ops=relu:0:0:2 3x4:4x5", "no scale for the post-op relu"),
            ("--matmul --stag=ab --strides=4x1:: 3x4:4x5", "both strides and the tag ab"),
            ("--matmul --attr-post-ops=dw:k3s1p1 4x8:8x6", "2D convolution"),
            ("--concat --attr-scales=msrc2:common 4x8:4x6", "no msrc2"),
            ("--concat --axis=2 4x5:4x5", "no axis 2"),
            ("--softmax --dir=BWD_W 4x5", "no direction BWD_W"),
            (f"--conv --dir=BWD_W --attr-post-ops=relu {LAYER}", "no post-ops"),
        ):
            done = run(*QUICKLY, *line.split(), "--reset", "--sum", "4")
            self.assertEqual(done.returncode, 1, line)
            self.assertRegex(done.stdout, f"(?s)failed: [^\n]*{cause}.* GB/s")
            self.assertRegex(listed(*line.split())[0], f"^# .*{cause}")

    def test_contradictions_are_skipped(self):
        for line, cause in (
            ("--rnn --alg=lbr_gru --with-peephole=true sic8", "only vanilla_lstm"),
            ("--rnn --alg=vanilla_lstm sic8dic4", "--with-projection"),
            ("--softmax --ddt=bf16 --inplace=true 2x4", "one type"),
            ("--eltwise --alg=tanh --alpha=1 4", "has no alpha"),
            ("--sum --impl=absent 4", "leave none"),
        ):
            done = run(*QUICKLY, *line.split())
            self.assertEqual(done.returncode, 0, line)
            self.assertRegex(done.stdout, f"skipped: .*{cause}")

    def test_filters_hold_until_a_reset_unless_they_are_global(self):
        def skipped(line):
            return [trial["verdict"] == "skipped" for trial in trials(line)]

        self.assertEqual(skipped("--sum 4 --impl=absent 4 --reset 4"), [False, True, False])
        self.assertEqual(skipped("--sum --impl=absent --skip-impl=absent 4"), [False])
        self.assertEqual(skipped("--global-impl=absent --sum --reset --impl= 4"), [True])
        words = "--sum", "--match=x3$", "2x3", "3x2", "--reset", "4"
        self.assertEqual(listed(*words), ["--sum 2x3", "--sum 4"])

    def test_batch_files(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sum").mkdir()
            Path(folder, "shapes").write_text('4_n"a#b" # and 5\n')
            Path(folder, "sum/set").write_text("--scales=1,\\\r\n\r\n  2 \\\n--batch=shapes")
            Path(folder, "test").write_text('--sum --dtag="" --batch=sum/set 6')
            expected = [f"--sum --scales={s} {d}" for d in ('4_n"a#b"', "6") for s in (1, 2)]
            self.assertEqual(listed(f"--batch={folder}/test"), expected)

    def test_long_lists(self):
        values = ",".join(f"linear:{i}:{i}" for i in range(500))
        self.assertEqual(len(listed("--matmul", f"--attr-post-ops={values}", "3x4:4x5")), 500)
        self.assertEqual(operands("--concat " + ":".join(["2x1"] * 100))["dst"]["dims"], [2, 100])

    def test_a_listing_is_a_batch_file(self):
        first = run("bench", "--mode=L", f"--batch={ROOT / 'tests/tool/variants.batch'}").stdout
        self.assertEqual(run("bench", "--mode=L", *first.split()).stdout, first)


if __name__ == "__main__":
    unittest.main()
