"""What AMD's and Intel's own compilers make of the kernels."""

import re
from pathlib import Path

from chips import BUILD, TOOLS, ChipTest, Settings, emulated, main, needs_tools

DUMPING = {"ONEDNN_JIT_DUMP": "1", "ANYDNN_VENDOR_KERNELS": "trust"}

# Every tile in the loop that needs the most registers, and the largest tile in the other types.
MATRIX_PROBLEMS = (
    "--conv --dir=FWD_I --stag=axb --dtag=axb --dt=u8:s8:u8 --bia-dt=f32 "
    "--attr-post-ops=sum+gelu_erf mb2ic44ih5oc50kh3ph1",
    "--impl=_128x --matmul --wtag=ba --dt=f16,bf16,s8:s8:s32 40x96:96x48",
)
# The commoner portable kernels, and on Intel those for sub-groups.
OTHER_PROBLEMS = (
    "--matmul 40x96:96x48 --attr-dropout=0.5 --stag=ba 40x9:9x48 "
    "--reset --conv --dir=FWD_I --dt=f16 --stag=axb --dtag=axb mb1ic3ih9oc8kh3 "
    "--reset --softmax --sdt=f16 9x200 9x33 "
    "--reset --bnorm --dir=FWD_D --tag=nhwc mb3ic144ih5 "
    "--reset --pool --dir=FWD_I --tag=nhwc mb2ic8ih6kh3 "
    "--reset --resampling --dir=FWD_I --alg=linear mb1ic8ih4oh7 "
    "--reset --eltwise --alg=gelu_erf 16x40 "
    "--reset --reorder --ddt=bf16 --stag=ab --dtag=ba 70x70 "
    "--reset --attention --dt=f16 1x1x4x16:1x1x2000x16"
)

WMMA = {"v_wmma_f32_16x16x16_f16", "v_wmma_f32_16x16x16_bf16", "v_wmma_i32_16x16x16_iu8"}

# A driver defines these for its device, but ocloc does not.
OCLOC_EXTENSIONS = (
    "-Dcl_intel_subgroup_matrix_multiply_accumulate -Dcl_intel_subgroup_local_block_io"
)
SCRATCH = r"ss\[a0|scratch"


@needs_tools
class Compiled(ChipTest):
    def dump(self, command: str, settings: Settings, has_matrix_units: bool = True) -> None:
        for problems in MATRIX_PROBLEMS if has_matrix_units else ():
            self.tool(f"{command} --impls=3 {problems}", settings | DUMPING)
        self.tool(f"{command} {OTHER_PROBLEMS}", settings | DUMPING)

    def check_amd(self, chip: str, instructions: set[str]) -> None:
        """The runtime is a mock that runs nothing, but hiprtc is AMD's."""
        mock = {
            "ANYDNN_DEVICES": "hip",
            "ANYDNN_MOCK_CHIPS": chip,
            "ROCM_PATH": f"{TOOLS}/rocm",
            "LD_LIBRARY_PATH": f"{BUILD}/tests/hip/rocm6:{BUILD}/tests/mock",
        }
        self.dump("bench --shares=off --max-ms-per-prb=1", mock)
        found = set()
        for path in self.folder.glob("*_contract_*.hsaco"):
            notes = self.execute([TOOLS / "llvm/bin/llvm-readelf", "--notes", path], {})
            spills = re.findall(r"(?:gpr_spill_count|private_segment_fixed_size): +(\d+)", notes)
            self.assertEqual(spills, ["0", "0", "0"], path.name)
            code = self.execute([TOOLS / "llvm/bin/llvm-objdump", "-d", path], {})
            own = set(re.findall(r"v_(?:mfma|wmma)_\w+", code))
            self.assertEqual(len(own), "matrix" in path.name, path.name)
            found |= own
        self.assertEqual(found, instructions)

    def test_gfx90a(self) -> None:
        shapes = "f32_16x16x4f32", "f32_16x16x16f16", "f32_16x16x16bf16_1k", "i32_16x16x16i8"
        self.check_amd("gfx90a", {f"v_mfma_{shape}" for shape in shapes})

    def test_gfx942(self) -> None:
        shapes = "f32_16x16x4_f32", "f32_16x16x16_f16", "f32_16x16x16_bf16", "i32_16x16x32_i8"
        self.check_amd("gfx942", {f"v_mfma_{shape}" for shape in shapes})

    def test_gfx1100(self) -> None:
        self.check_amd("gfx1100", WMMA)

    def test_gfx1201(self) -> None:
        self.check_amd("gfx1201", WMMA)

    def ocloc(self, *words: str | Path) -> str:
        libraries = {"LD_LIBRARY_PATH": f"{TOOLS}/ocloc/usr/lib/x86_64-linux-gnu"}
        return self.execute([TOOLS / "ocloc/usr/bin/ocloc", *words], libraries)

    def check_intel(self, chip: str, operand_types: set[str]) -> None:
        self.dump("check", emulated(chip), bool(operand_types))
        self.assertTrue(list(self.folder.glob("*sub_group_contract*.cl")))
        found, large_kernels = set(), 0
        for path in self.folder.glob("dnnl_dump_*.cl"):
            is_large = "#define LARGE_REGISTERS 1" in path.read_text()
            options = OCLOC_EXTENSIONS + " -cl-intel-greater-than-4GB-buffer-required"
            options += " -cl-intel-256-GRF-per-thread" * is_large
            output = "-output", path.stem, "-output_no_suffix"
            self.ocloc("compile", "-device", chip, "-file", path, *output, "-options", options)
            if not re.search("(matrix|sub_group)_contract", path.name):
                continue
            self.ocloc("disasm", "-device", chip, "-file", path.stem, "-dump", f"{path.stem}.d")
            code = next(self.folder.glob(f"{path.stem}.d/*KernelHeap.asm")).read_text()
            self.assertNotRegex(code, SCRATCH, path.name)
            self.assertEqual(bool(re.search(r"\br2\d\d\b", code)), is_large, path.name)
            own = set(re.findall(r"dpas\.8x8 .*r\d+\.0:(\w+)", code))
            self.assertEqual(len(own), "matrix" in path.name, path.name)
            found |= own
            large_kernels += is_large
        self.assertEqual(found, operand_types)
        self.assertEqual(large_kernels, len(operand_types))

    def test_tgllp(self) -> None:
        self.check_intel("tgllp", set())

    def test_dg2(self) -> None:
        self.check_intel("dg2", {"hf", "bf", "b", "ub"})

    def test_pvc(self) -> None:
        self.check_intel("pvc", {"hf", "bf", "b", "ub"})


if __name__ == "__main__":
    main()
