"""The flags and keys of the released program are still there, and the files that it wrote still open."""

import csv
import io
import json
import os
import subprocess
import unittest
from pathlib import Path

SOURCE = Path(os.environ["WS_SOURCE_DIR"])
RELEASED = SOURCE / "tests/fixtures/released"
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
            "gemm.json", "gemm", "--gpu", "orin-nano", *sizes, "--tune", "--from", "../profiler.txt"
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
