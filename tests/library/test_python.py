"""The Python package, from the checkout. packaging/test_installs.sh tries it as pip installs it."""

import html
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["WS_SOURCE_DIR"])
PROGRAM = os.environ["WS_PROGRAM"]
os.environ |= {"WARPSIM_BUILD": str(Path(PROGRAM).parent), "PYTHONPATH": str(SOURCE / "library/python")}
sys.path.insert(0, os.environ["PYTHONPATH"])

import warpsim  # noqa: E402

CHAINS = SOURCE / "docs/labs/chains.wsk"


class Package(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        os.environ["WARPSIM_CACHE"] = folder.name

    def test_a_run_is_the_program_s(self):
        result = warpsim.run(CHAINS, "toy", {"sm.alu_latency": 8, "gpc.sizes": [2, 2]}, cache="cold")
        command = [
            PROGRAM,
            "run",
            "--gpu=toy",
            "--set=sm.alu_latency=8",
            "--set=gpc.sizes=2,2",
            "--cache=cold",
        ]
        expected = json.loads(subprocess.check_output([*command, "--json", CHAINS]))
        (row,) = result.rows
        self.assertEqual((result["cycles"], row["cycles"]), (expected["cycles"],) * 2)
        self.assertAlmostEqual(row["util_issue"], 1 / 8 / 4, delta=0.001)
        self.assertEqual((row["name"], row["thread_instructions"]), ("chains", 1200 * 32))
        self.assertEqual(result.warnings, expected["warnings"])
        self.assertIn(f"{row['cycles']:,}", repr(result))
        self.assertEqual(
            html.unescape(re.search('srcdoc="(.*?)"', result._repr_html_(), re.S)[1]), result.html
        )
        self.assertIn("FADD R0", result.html)
        self.assertNotIn("FADD R0", warpsim.run(CHAINS, "toy", detail=False).html)

    def test_a_gemm_and_its_sweep_agree(self):
        gemm = warpsim.Gemm(256, 128, 64, type="s8", split_k=1)
        result = warpsim.run(gemm, "a100", sample=False)
        (row,) = warpsim.sweep(gemm, "a100", exact=True, counters="tensor_fmas")
        self.assertEqual((row["cycles"], row["tensor_fmas"]), (result["cycles"], 256 * 128 * 64))

    def test_axes(self):
        vary = {("sm.alu_latency", "gpc.sizes"): [(2, [4]), (6, [2, 2])], "l2.size": "1MiB:2MiB:x2"}
        table = warpsim.sweep([CHAINS], "toy", vary, {"l2.ways": 4, "shared.carveouts": [0, 32]})
        found = [(round(row["cycles"] / 1200), row["l2.size"] >> 20) for row in table]
        self.assertEqual(found, [(2, 1), (2, 2), (6, 1), (6, 2)])
        self.assertIn("sm.alu_latency", table._repr_html_())

    def test_sustained_lowers_the_clock(self):
        work, hot = f"{CHAINS}:warps=4", {"power.limit_w": 3.0}
        clocks = [warpsim.run(work, "toy", hot, sustained=on)["clock_mhz"] for on in (False, True)]
        self.assertLess(clocks[1], clocks[0])

    def test_plugins(self):
        plugin = self.folder / "on_miss.so"
        source = SOURCE / "docs/examples/on_miss.c"
        subprocess.run(["cc", "-shared", "-fPIC", "-I", warpsim.HEADERS, source, "-o", plugin], check=True)
        work, config = SOURCE / "docs/labs/latency.wsk", {"l1.prefetcher": "on-miss", "on_miss.distance": 1}
        # Every other line of the 100 is prefetched.
        self.assertEqual(warpsim.run(work, "toy", config, plugin)["l1.prefetcher.misses"], 50)
        (row,) = warpsim.sweep(
            work, "toy", config=config, plugins=[plugin], counters=["l1.prefetcher.misses"]
        )
        self.assertEqual(row["l1.prefetcher.misses"], 50)

    def test_refusals(self):
        for message, attempt in {
            "nearest is 'toy'": lambda: warpsim.run(CHAINS, "toi"),
            "no option 'thread'": lambda: warpsim.run(CHAINS, "toy", thread=2),
            "m is -1": lambda: warpsim.run(warpsim.Gemm(-1, 8, 8), "toy"),
            "NUL": lambda: warpsim.run(f"{CHAINS}\0", "toy"),
            "plug-in absent.so": lambda: warpsim.run(CHAINS, "toy", plugins="absent.so"),
            "no option 'job'": lambda: warpsim.sweep(CHAINS, "toy", job=2),
            "needs 2 parts": lambda: warpsim.sweep(CHAINS, "toy", {("sm.count", "l2.ways"): [(1,)]}),
            "every point failed": lambda: warpsim.sweep("absent.wst", "toy"),
            "unknown GPU": lambda: warpsim.trace("true", self.folder / "a.wst", "toi"),
        }.items():
            with self.subTest(message), self.assertRaisesRegex(warpsim.Error, message):
                attempt()

    def test_ctrl_c_stops_the_work(self):
        for function, exact in (("run", "sample=False"), ("sweep", "exact=True")):
            script = f"""import os, threading, warpsim
threading.Timer(0.3, os.kill, (os.getpid(), 2)).start()
warpsim.{function}(warpsim.Gemm(32768, 32768, 32768), "a100", {exact})"""
            done = subprocess.run(
                [sys.executable, "-c", script], capture_output=True, timeout=60, check=False
            )
            self.assertEqual(done.returncode, -signal.SIGINT, done.stderr)


if __name__ == "__main__":
    unittest.main()
