"""The flags and keys of the released program are still there, and the files that it wrote still open."""

import csv
import io
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["WS_SOURCE_DIR"])
RELEASED = SOURCE / "tests/released/0.1.0"
KERNEL = f"{SOURCE}/docs/labs/waves.wsk:work=3"


def warpsim(*arguments, check=True):
    command = [os.environ["WS_PROGRAM"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=check, cwd=RELEASED)


def keys(value, path=""):
    """Each key's path from the root, with the kind of its value."""
    if isinstance(value, dict):
        return {key for name, member in value.items() for key in keys(member, f"{path}/{name}")}
    if isinstance(value, list):
        return {(path, "list")} | {key for item in value for key in keys(item, f"{path}/[]")}
    return {(path, "text" if isinstance(value, str) else "flag" if isinstance(value, bool) else "number")}


class Released(unittest.TestCase):
    def assert_keys_kept(self, name, *command):
        released = json.loads((RELEASED / name).read_text())
        self.assertEqual(keys(released) - keys(json.loads(warpsim(*command, "--json").stdout)), set())

    def test_flags(self):
        self.assertIn("Unknown option", warpsim("run", "--never-released", check=False).stderr)
        for command, *flags in map(str.split, (RELEASED / "flags.txt").read_text().splitlines()):
            for flag in flags:
                self.assertNotIn("Unknown option", warpsim(command, flag, check=False).stderr, command)

    def test_json_keys(self):
        self.assert_keys_kept("run.json", "run", "--gpu", "toy", KERNEL, "--detail")
        self.assert_keys_kept("info.json", "info", "--code", KERNEL)
        sizes = ("-m", 64, "-n", 64, "-k", 64)
        self.assert_keys_kept(
            "gemm.json",
            "gemm",
            "--gpu",
            "orin-nano",
            *sizes,
            "--tune",
            "--from",
            "../../fixtures/profiler.txt",
        )

    def test_a_config_keeps_every_value(self):
        (gpu,) = json.loads(warpsim("gpus", "show", "toy.cfg", "--json").stdout)["gpus"]
        released = json.loads((RELEASED / "run.json").read_text())["config"]
        self.assertEqual({key: gpu.get(key) for key in released}, released)

    def test_a_sweep_file_gives_the_same_points_and_columns(self):
        released = list(csv.DictReader((RELEASED / "sweep.csv").read_text().splitlines()))
        rows = list(csv.DictReader(io.StringIO(warpsim("sweep", "grid.sweep", "--no-cache").stdout)))
        self.assertLessEqual(released[0].keys(), rows[0].keys())
        for column in ("workload", "gpu", "sm.count", "dram.channels", "l2.latency", "error"):
            self.assertEqual([row[column] for row in rows], [row[column] for row in released])

    @unittest.skipUnless(Path("/proc/self/cwd").exists(), "the files name their trace by a path in /proc")
    def test_resume(self):
        run = ("run", "/proc/self/cwd/three.g", "--json", "--resume", "--results")
        for name, gpu in (
            ("shipped.tsv", ("--gpu", "h100", "--set", "l2.ways=8", "--clock", 1500)),
            ("own.tsv", ("--gpu", "own.cfg", "--cache", "cold")),
        ):
            with self.subTest(name), tempfile.TemporaryDirectory() as folder:
                results = shutil.copy(RELEASED / name, folder)
                other = warpsim(*run, results, *gpu, "--set", "l2.latency=7", check=False)
                self.assertIn("not results of this trace", other.stderr)
                first = (RELEASED / name).read_text().splitlines()[2].split("\t")
                for _ in range(2):
                    result = json.loads(warpsim(*run, results, *gpu).stdout)
                    self.assertEqual([kernel["launch"] for kernel in result["kernels"]], [1, 2, 3])
                    self.assertEqual(result["kernels"][0]["cycles"], int(first[4]))
                    self.assertIn("mixes two models", str(result["warnings"]))

    def test_an_old_cache_is_kept_but_not_served(self):
        with tempfile.TemporaryDirectory() as folder:
            cache = shutil.copytree(RELEASED / "cache", Path(folder) / "cache")
            done = warpsim("sweep", "--gpu", "toy", "--gemm", "64x64x64", "--cache-dir", cache)
            self.assertIn("0 from the cache, 0 failed", done.stderr)
            self.assertEqual(len([path for path in cache.rglob("*") if path.is_file()]), 2)

    def test_traces_open(self):
        for name, gpu, instructions in (("program.wst", "h100", 425856), ("gemm.wst", "b200", 153248)):
            result = json.loads(warpsim("run", "--gpu", gpu, name, "--json").stdout)
            self.assertEqual(result["warp_instructions"], instructions)

    def test_results_are_drawn(self):
        for names, part in (
            (["run.json"], '"cycles": 34'),
            (["gemm.json"], '"measured_time_us": 62.5'),
            (["run.json", "gemm.json"], '"measured_time_us": 62.5'),
            (["sweep.csv"], "5150"),
        ):
            self.assertIn(part, warpsim("report", *names, "-o", "-").stdout)


if __name__ == "__main__":
    unittest.main()
