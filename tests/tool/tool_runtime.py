"""What only a whole process shows: the log, the dump, and starting a second time."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("ANYDNN_BUILD", Path(__file__).parents[2] / "build")).resolve()
BENCH = BUILD / "anydnn", "bench", "--max-ms-per-prb=1", "--shares=off"
RELU = "--eltwise", "--alg=relu", "--alpha=0", "8x64"
MATMUL = "--matmul", "--wtag=ba", "--attr-post-ops=sum:2+relu", "4x5:5x6"

# Keeps a primitive's blob in a file named by its id, or makes the primitive from that file.
WITH_BLOB = """
import sys
from ctypes import *
from pathlib import Path
lib = CDLL(sys.argv[1])
engine, desc, pd, primitive, key = (c_void_p() for _ in range(5))
size = c_size_t()
assert not lib.dnnl_engine_create(byref(engine), 2, c_size_t(0))
assert not lib.dnnl_memory_desc_create_with_strides(byref(desc), 1, byref(c_int64(9)), 3, None)
assert not lib.dnnl_reorder_primitive_desc_create(byref(pd), desc, engine, desc, engine, None)
assert not lib.dnnl_primitive_desc_query(pd, 12, 0, byref(size))
assert not lib.dnnl_primitive_desc_query(pd, 13, 0, byref(key))
file = Path(string_at(key, size.value).hex())
if file.exists():
    blob = file.read_bytes()
    size = c_size_t(len(blob))
    assert not lib.dnnl_primitive_create_from_cache_blob(byref(primitive), pd, size, blob)
else:
    assert not lib.dnnl_primitive_create(byref(primitive), pd)
    assert not lib.dnnl_primitive_get_cache_blob(primitive, byref(size), None)
    blob = create_string_buffer(size.value)
    assert not lib.dnnl_primitive_get_cache_blob(primitive, byref(size), blob)
    file.write_bytes(blob.raw)
"""


class Process(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = os.environ | {
            "OMP_NUM_THREADS": "1",
            "ANYDNN_DEVICES": "none",
            "ANYDNN_CACHE_DIR": str(self.folder / "a/b c"),
        }

    def output(self, *words, code=0, **environment):
        done = subprocess.run(
            words,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self.folder,
            env=self.environment | environment,
        )
        self.assertEqual(done.returncode, code, done.stdout)
        return done.stdout

    def log(self, level, *words, **more):
        lines = self.output(*BENCH, *words, ONEDNN_VERBOSE=level, **more).splitlines()
        start = "onednn_verbose,v1,"
        return [x[len(start) :] for x in lines if x.startswith(start) and "info," not in x]

    def use_mock_card(self):
        path = [str(BUILD / "tests/mock"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        self.environment |= {"ANYDNN_DEVICES": "cuda", "LD_LIBRARY_PATH": ":".join(path)}
        if "Mock" not in self.output(BUILD / "anydnn", "info"):
            self.skipTest("there is no NVRTC")

    def test_nothing_is_logged_unasked(self):
        for level in "", "0", "all,none", "error":
            self.assertEqual(self.log(level, *RELU), [])

    def test_lines_have_onednns_columns(self):
        self.assertRegex(
            self.log("1,filter=matmul", *MATMUL)[0],
            r"^primitive,exec,cpu,matmul,[^,]+,undef,src:f32:a?:blocked:ab::f0 "
            r"wei:f32::blocked:ba::f0 dst:f32:a?:blocked:ab::f0,"
            r"attr-post-ops:sum:2\+eltwise_relu,,4x5:5x6,[0-9.e-]+$",
        )
        shape = "g2mb1_ic4oc6_ih5oh3kh3sh2dh0ph1_iw4ow4kw1sw1dw0pw0"
        self.assertIn(
            f",alg:convolution_direct,{shape},", self.log("1,filter=conv", "--conv", shape)[0]
        )

    def test_levels_and_filters_choose_lines(self):
        def events(level):
            return {tuple(x.split(",")[1:4:2]) for x in self.log(level, *RELU, *RELU, *MATMUL)}

        hits = {("create:cache_miss", "eltwise"), ("create:cache_hit", "eltwise")}
        self.assertEqual(events(" Profile_Create, filter=ELT\r"), hits)
        self.assertEqual(events("2,filter=elt"), hits | {("exec", "eltwise")})
        self.assertEqual(events("1,filter=conv|matmul"), {("exec", "matmul")})
        self.assertIn('"profil"', self.log("profil", *RELU)[0])
        self.assertRegex(
            self.log("1", *RELU, ONEDNN_VERBOSE_TIMESTAMP="1")[0], r"^\d{13}\.\d+,prim"
        )

    def test_each_limit_is_measured_once_and_only_when_needed(self):
        def created(*words):
            lines = self.log("profile_create,filter=matmul|reorder", "--shares=on", *words)
            return [line.split(",")[3] for line in lines if "create:" in line]

        layer = "mb1ic4ih6oc4kh3"
        self.assertEqual(created(*RELU, *RELU), ["reorder"])
        self.assertEqual(
            created("--conv", layer, layer, "--dt=u8:s8:u8", layer, "--dt=f32", layer),
            ["reorder", "matmul", "matmul"],
        )

    def test_refusals_give_their_reasons(self):
        refused = self.log("check", "--matmul", "4x5:6x7", code=1)
        self.assertRegex(refused[0], r"^primitive,create:check,matmul,.*5 columns")
        self.use_mock_card()
        declined = self.log("dispatch,filter=matmul", *MATMUL)
        self.assertRegex(declined[0], r"^primitive,create:dispatch,matmul,gpu,matmul,.*,4x5:5x6,\w")

    def test_a_second_process_needs_no_compiler(self):
        self.use_mock_card()

        def start():
            return self.output(*BENCH, *RELU, ONEDNN_VERBOSE="profile_create", LD_DEBUG="libs")

        self.assertRegex(start(), r"(?s)calling init: \S*libnvrtc.*create:cache_miss,gpu,eltwise")
        second = start()
        self.assertIn("create:persistent_cache_hit,gpu,eltwise", second)
        self.assertNotRegex(second, r"calling init: \S*libnvrtc")
        self.assertRegex(self.output(BUILD / "anydnn", "cache"), r"a/b c\nentries  [1-9]")
        self.assertRegex(self.output(BUILD / "anydnn", "cache", "Clear"), r"^Removed [1-9]")
        self.assertIn("create:cache_miss,gpu,eltwise", start())
        self.assertIn("'purge'", self.output(BUILD / "anydnn", "cache", "purge", code=2))

    def test_a_blob_serves_another_process(self):
        self.use_mock_card()
        for origin in "cache_miss", "persistent_cache_hit":
            program = sys.executable, "-c", WITH_BLOB, BUILD / "libanydnn.so"
            log = self.output(*program, ONEDNN_VERBOSE="2", ANYDNN_CACHE_DIR="")
            self.assertIn(f"create:{origin},gpu,reorder", log)

    def test_the_dump_has_source_and_binary(self):
        self.use_mock_card()
        self.output(*BENCH, *RELU, ONEDNN_JIT_DUMP="1")
        sources = list(self.folder.glob("dnnl_dump_gpu_*.cu"))
        self.assertTrue(any("= formula_relu(n" in source.read_text() for source in sources))
        for source in sources:
            self.assertEqual(source.with_suffix(".cubin").read_bytes()[:4], b"\x7fELF")


if __name__ == "__main__":
    unittest.main()
