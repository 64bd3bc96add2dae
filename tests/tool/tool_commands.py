"""build/anydnn as a user meets it."""

import csv
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOL = Path(os.environ.get("ANYDNN_BUILD", ROOT / "build")) / "anydnn"
QUICKLY = "bench", "--engine=cpu", "--max-ms-per-prb=5", "--shares=off"


def run(*words, **environment):
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
    return subprocess.run([TOOL, *words], capture_output=True, text=True, env=environment)


class Commands(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def output(self, *words, **environment):
        done = run(*words, **environment)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def measurements(self, *words):
        return json.loads(self.output(*QUICKLY, "--format=json", *words))["trials"]

    def batch(self, name, content):
        (self.folder / name).write_bytes(content)
        return f"--batch={self.folder / name}"

    def assert_refused(self, words, message):
        done = run(*words)
        self.assertEqual(done.returncode, 2, words)
        self.assertIn(message, done.stderr)

    def test_info_lists_the_cpu_and_absent_drivers(self):
        listing = self.output("info", ANYDNN_DEVICES="none")
        self.assertRegex(listing, r"^cpu:0  \S")
        self.assertRegex(listing, r"no cuda engine: \S")

    def test_small_problems_run(self):
        measurements = self.measurements(f"--batch={ROOT / 'tests/tool/small.batch'}")
        self.assertEqual(len(measurements), 17)
        self.assertTrue(all(m["implementation"] and m["time_us"] > 0 for m in measurements))

    def test_shares_are_of_one_limit_for_each_kind_of_work(self):
        problems = "--matmul", "1x64x64:1x64x64", "3x64x64:3x64x64", "--softmax", "64x64", "8x64"
        measurements = self.measurements("--shares=on", *problems)
        for pair, work in (measurements[:2], "flops"), (measurements[2:], "bytes"):
            first, second = (t[work] / t["time_us"] / t["share"] for t in pair)
            self.assertAlmostEqual(first / second, 1, delta=0.02)
        self.assertRegex(self.output(*QUICKLY, "--shares=on", *problems[3:]), r"\d% of the limit")
        self.assertEqual(self.measurements(*problems[3:])[0]["share"], 0)

    def test_a_convolution_is_completed_from_its_descriptor(self):
        (m,) = self.measurements("--conv", "--dir=FWD_I", "g2mb3ic4ih9oc6kh3sh2ph1")
        dims = {operand["role"]: operand["dims"] for operand in m["operands"]}
        self.assertEqual(dims, {"src": [3, 4, 9, 9], "wei": [2, 3, 2, 3, 3], "dst": [3, 6, 5, 5]})
        self.assertEqual(m["flops"], 2 * (3 * 6 * 5 * 5) * (2 * 3 * 3))

    def test_all_implementations_come_in_order(self):
        measurements = self.measurements("--impls=all", "--matmul", "8x8:8x8")
        self.assertEqual([m["rank"] for m in measurements], list(range(len(measurements))))
        self.assertEqual(len(self.measurements("--impls=all:1", "--matmul", "8x8:8x8")), 1)
        last = measurements[-1]["implementation"]
        self.assertIn(
            last, self.measurements(f"--impl={last}", "--matmul", "8x8:8x8")[0]["implementation"]
        )

    def test_a_problem_that_cannot_run_does_not_stop_the_others(self):
        done = run(*QUICKLY, "--format=csv", "--matmul", "4x5:6x7", '4x5:5x7_n"a,b"')
        bad, good = csv.DictReader(done.stdout.splitlines())
        self.assertEqual(done.returncode, 1)
        self.assertTrue(bad["error"] and not bad["time_us"])
        self.assertEqual((good["descriptor"], good["error"]), ('4x5:5x7_n"a,b"', ""))

    def test_too_many_phases_are_declined(self):
        done = run(*QUICKLY, "--format=csv", "--conv", "--dir=BWD_D", "mb1ic1id200oc1kd1sd200")
        self.assertEqual(done.returncode, 1)
        self.assertIn("40000 phases, more than 16384", done.stdout)

    def test_every_suite_parses(self):
        suites = [path for path in (ROOT / "bench/suites").iterdir() if path.is_file()]
        counts = {
            path.name: self.output("bench", "--mode=L", f"--batch={path}").count("\n")
            for path in suites
        }
        self.assertEqual((counts["matmul"], counts["conv"], counts["memory"]), (13, 23, 10))
        self.assertEqual(counts["backward"], 2 * counts["conv"])

    def test_a_file_from_another_system_reads_like_a_clean_one(self):
        clean = self.batch("clean", b"--matmul --dt=f16\n4x5:5x7\n")
        saved = self.batch("saved", b"\xef\xbb\xbf--MATMUL \\\r\n\r\n\t--DT=f16 # why\r\n4x5:5x7")
        self.assertEqual(*(self.output("bench", "--mode=L", file) for file in (clean, saved)))

    def test_bad_input_is_named(self):
        self.batch("b", b"--batch=a")
        for words, message in [
            ([self.batch("a", b"--batch=b")], "a includes itself"),
            ([self.batch("c", b"--conv\n\nic3ih8kh3")], "c:3: ic3ih8kh3: oc is missing"),
            (["--matmul", "--dt=f17", "4x5:5x7"], "unknown data type 'f17'"),
            (["--matmul", "4x5:5x7", "--dt=f16"], "--dt=f16 comes after the last problem"),
            (["--conv", "g0ic4ih8oc4kh1"], "g must be at least 1"),
            (["--lnorm", "--flags=CX", "4x5"], "unknown flag 'X'"),
            (["--softmax", "--wtag=ab", "4x5"], "--softmax does not take --wtag"),
            (["--reorder", "--stag=abb", "4x5"], "'abb' is not a format tag"),
            (["--conv", "--cfg=u8s9", "ic4ih8oc4kh1"], "--cfg=u8s9 is not"),
            (["--matmul", "--strides=5x1:", "4x5:5x7"], "has 2 parts between ':', for 3"),
            (["--conv", "--attr-post-ops=dw:k3s0p1", "ic4ih6oc4kh1"], "k3s0p1"),
            (["--matmul", "--attr-dropout=2", "4x5:5x7"], "probability"),
            (["--matmul", "--match=(", "4x5:5x7"], "--match=(: "),
            (["--matmul", "--match=9", "4x5:5x7"], "--match leaves no problem"),
            (["--buffer-prefix=a", "--sum", "4"], "--buffer-prefix is not supported"),
            (["--zeropad", "4x5"], "--zeropad is not supported"),
            (["4x5"], "name a primitive"),
        ]:
            self.assert_refused(["bench", *words], message)
        self.assert_refused(["benchmark"], "unknown command 'benchmark'")

    def test_an_absent_device_has_its_own_exit_code(self):
        done = run("bench", "--engine=gpu", "--eltwise", "8", ANYDNN_DEVICES="none")
        self.assertEqual(done.returncode, 3)


if __name__ == "__main__":
    unittest.main()
