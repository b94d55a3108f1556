"""`warpsim sweep` as a user meets it."""

import csv
import io
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
import unittest

import trace_case
from trace_case import CLUSTER, SAMPLE, warpsim

GEMM = ("--gpu", "orin-nano", "--gemm", "128x128x128")
SLOW = ("--gpu", "orin-nano", "--gemm", "512x512x512", "--exact", "--vary", "l2.latency=100:139", "-j", 1)


def parse(text):
    return list(csv.DictReader(io.StringIO(text)))


def allow_tiny_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


class SweepCase(trace_case.TraceCase):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "cache"
        os.environ["WARPSIM_CACHE"] = str(self.cache)

    def sweep(self, *arguments, cached=None):
        done = warpsim("sweep", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        if cached is not None:
            self.assertIn(f": {cached} from the cache", done.stderr)
        return parse(done.stdout)

    def start(self, *arguments, **options):
        command = [os.environ["WS_PROGRAM"], "sweep", *map(str, arguments)]
        process = subprocess.Popen(command, text=True, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process


class Grids(SweepCase):
    def values(self, assignment):
        rows = parse(warpsim("sweep", *GEMM, "--vary", assignment, "--collect").stdout)
        return [row[assignment.split("=")[0]] for row in rows]

    def test_lists_and_ranges(self):
        self.assertEqual(self.values("stages=2:4,7"), ["2", "3", "4", "7"])
        self.assertEqual(self.values("dram.latency_ns=0.1:0.3:0.1"), ["0.1", "0.2", "0.3"])
        self.assertEqual(self.values("l2.size=1MiB:5MiB:x2"), ["1048576", "2097152", "4194304"])
        self.assertEqual(self.values("gpc.sizes=[2,2],[4]"), ["[2,2]", "[4]"])

    def test_axes_multiply_and_partners_move_together(self):
        rows = self.sweep(*GEMM, "--vary", "m+n=64,128", "--with", "k=32,96", "--vary", "type=f16,s8")
        self.assertEqual(
            [" ".join(row[key] for key in ("m", "n", "k", "type")) for row in rows],
            ["64 64 32 f16", "64 64 32 s8", "128 128 96 f16", "128 128 96 s8"],
        )

    def test_points_equal_single_runs(self):
        trace, gemm = self.sweep(
            "--gpu", "h100", SAMPLE, "--gemm", "-m 256 -n 128 -k 64", "--vary", "l2.latency=300"
        )
        same = ("--gpu", "h100", "--set", "l2.latency=300", "--json")
        self.assertEqual(int(trace["cycles"]), json.loads(self.succeed("run", SAMPLE, *same))["cycles"])
        alone = self.succeed("gemm", "-m", 256, "-n", 128, "-k", 64, "--quick", *same)
        self.assertEqual(int(gemm["cycles"]), json.loads(alone)["cycles"])

    def test_relative_values(self):
        half, whole = self.sweep(*GEMM, "--vary", "clock=0.5x,1x")
        self.assertEqual(2 * float(half["clock_mhz"]), float(whole["clock_mhz"]))

    def test_tuning_finds_the_best_candidate(self):
        (row,) = self.sweep(*GEMM, "--tune", "--thorough")
        tuned = self.succeed(
            "gemm", "--gpu", "orin-nano", "-m", 128, "-n", 128, "-k", 128, "--tune", "--json"
        )
        self.assertEqual(int(row["cycles"]), json.loads(tuned)["cycles"])

    def test_a_bad_point_is_a_row(self):
        rows = self.sweep(*GEMM, self.folder / "absent.wst", "--vary", "l2.ways=0,8")
        self.assertEqual([bool(row["cycles"]) for row in rows], [False, False, False, True])
        self.assertIn("absent.wst", rows[0]["error"])
        self.assertIn("l2.ways", rows[2]["error"])
        self.assertEqual(warpsim("sweep", *GEMM, "--vary", "l2.ways=0").returncode, 1)

    def test_any_number_of_jobs_and_either_format(self):
        grid = (*GEMM, "--vary", "stages=2:5", "--no-cache")
        rows = self.sweep(*grid, "-j", 1)
        self.assertEqual(rows, self.sweep(*grid, "-j", 4))
        lines = self.succeed("sweep", *grid, "--format", "jsonl").splitlines()
        self.assertEqual([json.loads(line)["cycles"] for line in lines], [int(row["cycles"]) for row in rows])
        self.assertFalse(self.cache.exists())

    def test_a_file_says_the_same_as_flags(self):
        shutil.copy(CLUSTER, self.folder)
        text = (
            'gpus = ["h100"];\nworkloads = ({ name = "=1,\\"x"; trace = "cluster.traceg"; });\n'
            'set = ["l2.ways=8"];\nvary = (["sm.count=8,16", "l2.latency=50,90"],\n'
            '{ key = "l1.ways"; values = [2, 4]; });'
        )
        flags = (
            "--set",
            "l2.ways=8",
            "--vary",
            "sm.count=8,16",
            "--with",
            "l2.latency=50,90",
            "--vary",
            "l1.ways=2,4",
        )
        expected = [{**row, "workload": "'=1,\"x"} for row in self.sweep("--gpu", "h100", CLUSTER, *flags)]
        for encoding, end in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")):
            (self.folder / "s.cfg").write_bytes(text.replace("\n", end).encode(encoding))
            self.assertEqual(self.sweep(self.folder / "s.cfg", cached=4), expected)

    def test_names_stay_text(self):
        names = ["1e5", "true", "=1", "2,5"]
        workloads = ",".join(f'{{ name = "{name}"; gemm = "8x8x8"; }}' for name in names)
        (self.folder / "s.cfg").write_text(f'gpus = "toy"; workloads = ({workloads});')
        lines = self.succeed("sweep", self.folder / "s.cfg", "--format", "jsonl").splitlines()
        self.assertEqual([json.loads(line)["workload"] for line in lines], names)
        self.succeed("sweep", self.folder / "s.cfg", "-o", self.folder / "t.csv")
        page = self.succeed("report", self.folder / "t.csv", "-o", "-")
        self.assertEqual(re.findall(r'"workload": "(.*?)"', page), names)

    def test_a_row_has_the_warnings_of_its_request(self):
        (row,) = self.sweep("--gpu", "toy", "--gemm", "64x64x64 a=f16 b=bf16")
        self.assertIn("Mixed input types", row["warnings"])

    def test_sensitivity_sees_a_resource_that_is_switched_on(self):
        grid = (*GEMM, "--vary", "tma.enabled=false,true", "--sensitivity", "--collect", "--format", "csv")
        rows = parse(warpsim("sweep", *grid).stdout)
        self.assertEqual([row["tma.enabled"] for row in rows if row["doubled"] == "TMA rate"], ["true"])

    def test_a_full_disk_leaves_the_old_table(self):
        table = self.folder / "t.csv"
        table.write_text("old")
        for arguments in (["-o", table, "--no-cache"], ["--html", table, "-o", os.devnull, "--no-cache"], []):
            self.refuse(1, "cannot write", "sweep", *GEMM, *arguments, preexec_fn=allow_tiny_files)
        self.assertEqual([path.read_text() for path in self.folder.rglob("*") if path.is_file()], ["old"])

    def test_refusals(self):
        self.refuse(1, "nearest is 'l2.size'", "sweep", *GEMM, "--vary", "l2.sise=1,2")
        self.refuse(1, "rising range", "sweep", *GEMM, "--vary", "stages=2:9:0")
        self.refuse(1, "as many", "sweep", *GEMM, "--vary", "m=1,2", "--with", "n=1")
        self.refuse(1, "varied twice", "sweep", *GEMM, "--vary", "m=1,2", "--vary", "m=3")
        self.refuse(1, "the limit is", "sweep", *GEMM, "--vary", "m=1:9999", "--vary", "n=1:9999")
        self.refuse(2, "only traces", "sweep", "--gpu", "h100", SAMPLE, "--vary", "stages=2,3")
        self.refuse(2, "name the GPUs", "sweep", SAMPLE)
        (self.folder / "s.cfg").write_text('gpus = ["h100"];\nvery = 1;\n')
        self.refuse(1, "s.cfg:2: unknown setting 'very'", "sweep", self.folder / "s.cfg")

    def test_sensitivity_finds_a_starved_resource(self):
        starved = ("--gpu", "orin-nano", "--gemm", "128x128x512", "--set", "mma.f16_rate=8")
        rows = self.sweep(*starved, "--sensitivity", "--format", "csv")
        self.assertEqual([row["error"] for row in rows], [""] * len(rows))
        speedups = {row["doubled"]: float(row["speedup"]) for row in rows}
        self.assertGreater(speedups["tensor rate"], 1.8)
        self.assertLess(speedups["DRAM bandwidth"], 1.05)
        self.assertNotIn("TMEM size", speedups)
        self.assertEqual(list(speedups.values())[1:], sorted(list(speedups.values())[1:], reverse=True))


class Cache(SweepCase):
    def test_follows_content_not_names(self):
        copy = self.folder / "copy"
        shutil.copytree(SAMPLE, copy)
        self.sweep("--gpu", "h100", SAMPLE, cached=0)
        self.sweep("--gpu", "h100", copy, cached=1)
        self.sweep("--gpu", "h100", copy, "--vary", "l2.size=1x,2x", cached=1)
        self.sweep("--gpu", "h100", copy, "--cache", "cold", cached=0)
        (kernel,) = copy.glob("kernel-*")
        kernel.write_bytes(CLUSTER.read_bytes())
        self.sweep("--gpu", "h100", copy, cached=0)

    def test_follows_the_program(self):
        if "MESON_EXE_WRAPPER" in os.environ:
            self.skipTest("the program is started through an emulator's script")
        self.sweep(*GEMM)
        program = self.folder / "warpsim"
        shutil.copy(os.environ["WS_PROGRAM"], program)
        environment = {**os.environ, "WARPSIM_CONFIGS": os.environ["WS_SOURCE_DIR"] + "/configs"}
        for expected in ("1 in the cache", "0 in the cache"):
            done = subprocess.run(
                [program, "sweep", *GEMM, "--dry-run"],
                capture_output=True,
                text=True,
                env=environment,
                check=True,
            )
            self.assertIn(expected, done.stderr)
            with program.open("ab") as file:
                file.write(b"\0")

    def test_a_damaged_entry_is_made_again(self):
        rows = self.sweep(*GEMM)
        (entry,) = self.cache.glob("*/*")
        entry.write_text("9" + entry.read_text())
        self.assertEqual(self.sweep(*GEMM, cached=0), rows)

    def test_a_stopped_sweep_loses_nothing(self):
        table = self.folder / "t.csv"
        for number, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
            before = len(list(self.cache.glob("*/*")))
            process = self.start(*SLOW, "-o", table, stderr=subprocess.DEVNULL)
            while len(list(self.cache.glob("*/*"))) < before + 2 and process.poll() is None:
                time.sleep(0.005)
            process.send_signal(number)
            self.assertEqual(process.wait(), status)
            self.assertFalse(table.exists())
        # A kill may leave the temporary file of an entry, which has a suffix.
        kept = len([entry for entry in self.cache.glob("*/*") if not entry.suffix])
        self.assertTrue(all(row["cycles"] for row in self.sweep(*SLOW, cached=kept)))

    def test_progress_on_a_terminal(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.start(*SLOW, "--vary", "l1.latency=20:99", stderr=theirs, env={**os.environ, "TERM": "xterm"})
        os.close(theirs)
        seen = b""
        while b" left" not in seen:
            seen += os.read(ours, 4096)
        self.assertRegex(seen.decode(), r"\d+ of 3200 points  \d+:\d\d:\d\d left")


class DryRun(SweepCase):
    def test_only_open_tasks_are_submitted(self):
        self.sweep(*GEMM, "--vary", "l2.latency=3,4")
        grid = (*GEMM, "--vary", "l2.latency=1:7", "--slurm", "--points-per-task", 2)
        script = self.succeed("sweep", *grid, "--sbatch", "-p short --comment 'a b'", "--dry-run")
        self.assertRegex(script, "'--array=0,2-3' .* '-p' 'short' '--comment' 'a b'")
        self.assertRegex(script, "--task .* '--slurm'")
        self.assertFalse((self.cache / "slurm").exists())

    def test_a_percent_sign_in_the_folder_of_the_logs(self):
        script = self.succeed("sweep", *GEMM, "--slurm", "--dry-run", "--cache-dir", self.folder / "100%j")
        self.assertIn("/100%%j/slurm/%A_%a.log", script)


if __name__ == "__main__":
    unittest.main()
