"""AMD's and Intel's kernels on Intel's runtime for processors, against the CPU engine."""

from chips import INTEL_RUNTIME, ChipTest, emulated, main, needs_tools

# Each ends within a tile in every direction. The first has a ragged depth, and the second taps.
PRODUCT = "--reset --matmul --wtag=ba --dt={} 131x76:76x70"
CONVOLUTION = (
    "--reset --conv --dir=FWD_I --stag=axb --dtag=axb --dt=bf16 --bia-dt=f32 "
    "--attr-post-ops=sum+relu mb2ic72ih5oc40kh3sh2ph1"
)
QUANTISED = (
    "--reset --matmul --wtag=ba --dt=f16:u4:f16,bf16:s8:f32 --attr-fpmath=any:true "
    "--attr-scales=wei:per_ocic:f16:8x1 --attr-zero-points=wei:per_ocic:u8:24x1 37x72:72x70"
)
TYPES = "f16,s8:s8:s32,u8:s8:f32"

# Blocks of each size, whole and partial; rows in registers, in shared memory and streamed; columns.
BLOCKS = (
    "--matmul --dt=f32,u8:s8:u8 --attr-post-ops=sum 35x48:48x80 "
    "--reset --matmul --wtag=ba --dt=f16 9x1000:1000x33 "
    "--reset --conv --dir=FWD_I --stag=axb --dtag=axb mb2ic20ih5oc40kh3ph1 "
    "--reset --softmax --sdt=f16 9x200 9x30000 --sdt=f32 9x30000 "
    "--reset --bnorm --dir=FWD_D --flags=CH --tag=nhwc mb3ic144ih5"
)


@needs_tools
class Emulated(ChipTest):
    def assert_multiplies(self, chip: str, instruction: str, types: str = TYPES) -> None:
        """Every tile of every type; the library's self-test is left to the last test."""
        problems = f"check --impls=3 {PRODUCT.format(types)} {CONVOLUTION}"
        names = self.implementations(problems, emulated(chip) | {"ANYDNN_VENDOR_KERNELS": "trust"})
        self.assertEqual(len(names), 3 * (types.count(",") + 2))
        for name in names:
            self.assertRegex(name, f"^matrix:{instruction}_")

    def test_gfx90a(self) -> None:
        self.assert_multiplies("gfx90a", "mfma", f"f32,{TYPES}")

    def test_gfx942(self) -> None:
        self.assert_multiplies("gfx942", "mfma")

    def test_gfx1100(self) -> None:
        self.assert_multiplies("gfx1100", "wmma")

    def test_gfx1201(self) -> None:
        self.assert_multiplies("gfx1201", "wmma")

    def test_dg2(self) -> None:
        self.assert_multiplies("dg2", "dpas")

    def test_pvc(self) -> None:
        self.assert_multiplies("pvc", "dpas")

    def test_weights_are_unpacked_in_the_kernel(self) -> None:
        for chip in "gfx1100", "pvc":
            settings = emulated(chip) | {"ANYDNN_VENDOR_KERNELS": "trust"}
            plans = self.tool(f"check {QUANTISED}", settings | {"ONEDNN_VERBOSE": "plan"})
            self.assertEqual(plans.count("task 0 by matrix: quantised"), 2)

    def assert_moves_blocks(self, settings: dict[str, str]) -> None:
        for name in self.implementations(f"check {BLOCKS}", settings):
            self.assertRegex(name, "^sub_group")

    def test_sub_groups_as_the_runtime_offers_them(self) -> None:
        self.assert_moves_blocks(INTEL_RUNTIME | {"ANYDNN_VENDOR_KERNELS": "trust"})

    def test_sub_groups_of_xe_lp(self) -> None:
        self.assert_moves_blocks(emulated("tgllp"))

    def test_the_random_check_tries_every_family(self) -> None:
        report = self.tool("check", emulated("dg2"))
        self.assertRegex(report, r"family +Xe-HPG\n +compute units +8\n")
        self.assertEqual(report.count(": passed"), 6)
        self.assertNotIn("untried", report)
        self.assertTrue(report.endswith("All is right.\n"))


if __name__ == "__main__":
    main()
