"""A chip that does not behave as its vendor wrote costs speed, and gives no wrong result."""

import re

from chips import ChipTest, Settings, emulated, main, needs_tools, passed_off_as

PRODUCT = "check --matmul --wtag=ba --dt=f16 40x32:32x48"


class SelfTest(ChipTest):
    def verdicts(self, settings: Settings) -> dict[str, str]:
        return dict(re.findall(r"  ((?:matrix|sub-group) \w+): (.*)", self.tool("info", settings)))

    def test_a_failed_compile_is_passed_over_and_remembered(self) -> None:
        chip = passed_off_as("gfx1100", "missing")
        if "gpu:0" not in self.tool("info", chip):
            self.skipTest("there is no OpenCL device, or its loader takes no layers")
        untried = {f"matrix {name}": "untried" for name in ("f16", "bf16", "s8", "u8")}
        self.assertEqual(self.verdicts(chip), untried)

        log = self.tool(PRODUCT, chip | {"ONEDNN_VERBOSE": "dispatch"})
        self.assertRegex(log, r"fma:\S+ +right")
        self.assertEqual(log.count('warn,the kernels "matrix f16" are not used on gfx1100'), 1)
        self.assertRegex(log, r"dispatch,matmul,gpu,matmul,matrix,.*failed their check")
        verdicts = self.verdicts(chip)
        self.assertRegex(verdicts["matrix f16"], "^failed: .*CL_BUILD_PROGRAM_FAILURE")
        self.assertEqual(verdicts["matrix s8"], "untried")

        # A later process compiles no matrix kernel, and one with another driver knows nothing.
        self.tool(PRODUCT, chip | {"ONEDNN_JIT_DUMP": "1"})
        self.assertTrue(list(self.folder.glob("*fma_contract*")))
        self.assertFalse(list(self.folder.glob("*matrix_contract*")))
        self.assertEqual(self.verdicts(passed_off_as("gfx1100")), untried)

        for value, verdict in ("OFF", "off"), ("trust", "trusted"), ("no", "failed: .*not check"):
            chosen = chip | {"ANYDNN_VENDOR_KERNELS": value}
            self.assertRegex(self.verdicts(chosen)["matrix s8"], verdict)
        refused = self.tool(PRODUCT, chip | {"ANYDNN_VENDOR_KERNELS": "no"}, code=1)
        self.assertIn('ANYDNN_VENDOR_KERNELS is "no"', refused)

    def test_the_random_check_follows_its_seed(self) -> None:
        none = {"ANYDNN_DEVICES": "none"}
        first, again, other = (self.tool(f"check --seed={seed}", none) for seed in (1, 1, 2))
        self.assertRegex(other, r"\nanydnn \S+, seed 2, on .*\n(  .*\n)+All is right.\n$")
        sizes = [re.findall(r"\d+x\d+:\S+", report) for report in (first, again, other)]
        self.assertEqual(sizes[0], sizes[1])
        self.assertNotEqual(sizes[0], sizes[2])
        self.tool("check --seed=x", none, code=2)
        self.tool("check --engine=gpu", none, code=3)

    def assert_trips(self, chip: Settings, problem: str, family: str, fallback: str) -> None:
        self.assertIn("is off by", self.tool(problem, chip | {"ANYDNN_VENDOR_KERNELS": "trust"}, 1))
        self.assertRegex(self.implementations(problem, chip)[0], f"^{fallback}:")
        self.assertRegex(self.verdicts(chip)[family], "^failed: .* results differ")

    @needs_tools
    def test_a_wrong_layout_of_mfma_trips_it(self) -> None:
        self.assert_trips(emulated("gfx942", "layout"), PRODUCT, "matrix f16", "fma")

    @needs_tools
    def test_a_wrong_layout_of_wmma_trips_it(self) -> None:
        self.assert_trips(emulated("gfx1201", "layout"), PRODUCT, "matrix f16", "fma")

    @needs_tools
    def test_a_wrong_layout_of_dpas_trips_it(self) -> None:
        self.assert_trips(emulated("dg2", "layout"), PRODUCT, "matrix f16", "sub_group")

    @needs_tools
    def test_wrong_block_reads_trip_it(self) -> None:
        chip = emulated("tgllp", "blocks")
        self.assert_trips(chip, "check --matmul 40x32:32x48", "sub-group contract", "fma")
        self.assert_trips(chip, "check --softmax 3x256", "sub-group reduce", "reduce")

    @needs_tools
    def test_the_kernels_can_be_turned_off(self) -> None:
        chip = emulated("dg2") | {"ANYDNN_VENDOR_KERNELS": "off"}
        self.assertRegex(self.implementations(PRODUCT, chip)[0], "^fma:")


if __name__ == "__main__":
    main()
