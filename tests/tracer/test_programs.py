"""Programs of validation/programs against a GPU's results and the CPU's. Slow: set WS_TRACE_ALL=1."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

VALIDATION = Path(os.environ["WS_SOURCE_DIR"]) / "validation"


@unittest.skipUnless(os.environ.get("WS_TRACE_ALL") and shutil.which("nvcc"), "needs nvcc and WS_TRACE_ALL=1")
class Programs(unittest.TestCase):
    def build(self, name, arch):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        program = Path(folder.name) / name
        flags = ["-std=c++17", "-w", "-gencode", f"arch=compute_{arch},code=sm_{arch}", "-lcuda"]
        subprocess.run(["nvcc", *flags, VALIDATION / f"programs/{name}.cu", "-o", program], check=True)
        return program

    def trace(self, gpu, program, *arguments, flags=()):
        command = [
            os.environ["WS_PROGRAM"],
            "trace",
            "--gpu",
            gpu,
            "-o",
            f"{program}.wst",
            *flags,
            "--",
            program,
        ]
        return subprocess.run([*command, *arguments], capture_output=True, text=True, check=True).stdout

    def test_rare_instructions_equal_an_h200(self):
        printed = self.trace("h200", self.build("instructions", "90a"))
        self.assertEqual(printed, (VALIDATION / "data/h200_instructions.txt").read_text())

    def test_attention_equals_the_cpu_and_has_no_hazard(self):
        program = self.build("flash_attention", "120a")
        for arguments in (
            ["nvfp4", "2", "256"],
            ["nvfp4", "1", "384", "causal"],
            ["bf16", "1", "256", "causal"],
        ):
            self.assertIn("equal to the CPU", self.trace("rtx5090", program, *arguments, flags=["--check"]))


if __name__ == "__main__":
    unittest.main()
