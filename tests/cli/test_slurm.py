"""`warpsim sweep --slurm` against a real Slurm. Run it through tests/sweep/with_slurm.sh."""

import shutil
import signal
import subprocess
import time
import unittest

import test_sweep
from test_sweep import GEMM, parse
from trace_case import CLUSTER, warpsim


def queue(*options):
    return subprocess.check_output(["squeue", "--noheader", *options], text=True)


class Slurm(test_sweep.SweepCase):
    def test_gives_the_same_table_and_submits_nothing_twice(self):
        trace = self.folder / "it's $(a) trace.traceg"
        shutil.copy(CLUSTER, trace)
        grid = ("--gpu", "h100", trace, "--gemm", "128x128x64", "--vary", "l2.ways=0,4,8")
        rows = self.sweep(
            *grid, "--slurm", "--points-per-task", 2, "--sbatch", "-p test --job-name=passed-on"
        )
        self.assertEqual(rows, self.sweep(*grid, "--no-cache"))
        self.assertEqual(len(list(self.cache.glob("slurm/*.log"))), 3)
        self.assertIn("passed-on", queue("--states=all", "--format=%j"))
        self.assertNotIn("Submitted", warpsim("sweep", *grid, "--slurm").stderr)

    def test_detach_and_collect(self):
        self.assertEqual(self.succeed("sweep", *GEMM, "--slurm", "--detach"), "")
        while queue():
            time.sleep(0.2)
        self.assertTrue(self.sweep(*GEMM, "--collect", cached=1)[0]["cycles"])

    def test_a_refused_job(self):
        self.refuse(1, "sbatch failed.*partition", "sweep", *GEMM, "--slurm", "--sbatch", "-p absent")

    def held(self):
        process = self.start(
            *GEMM, "--slurm", "--sbatch=--hold", stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        return process, process.stderr.readline().split("job ")[1].split(";")[0]

    def test_a_lost_task_is_an_error_row(self):
        process, job = self.held()
        subprocess.run(["scancel", job], check=True)
        self.assertIn(f"job {job} ended without", parse(process.communicate()[0])[0]["error"])

    def test_an_interrupt_cancels_the_job(self):
        process, job = self.held()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), 130)
        self.assertEqual(queue("--jobs", job), "")


if __name__ == "__main__":
    unittest.main()
