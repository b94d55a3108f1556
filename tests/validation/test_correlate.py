"""validation/correlate.py: its readers, its arithmetic, and a subset of the measurements as a guard."""

import csv
import importlib.util
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["WS_SOURCE_DIR"])
PROGRAM = os.environ["WS_PROGRAM"]
DATA = SOURCE / "validation/data"
SAMPLES = SOURCE / "traces/samples"
H100_TRACES = Path(os.environ["WS_SHARED_DIR"]) / "h100/traces"


def correlate(*arguments):
    command = [sys.executable, SOURCE / "validation/correlate.py", "--warpsim", PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)


class Correlate(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def succeed(self, *arguments):
        done = correlate(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def table(self, text, name="table.csv", encoding="utf-8"):
        (self.folder / name).write_text(text, encoding=encoding)
        return self.folder / name

    def test_errors_are_those_of_the_simulated_times(self):
        gemm = [PROGRAM, "gemm", "--gpu", "orin-nano", "-m", "64", "-n", "64", "-k", "64", "--json"]
        time_us = json.loads(subprocess.check_output(gemm))["time_us"]
        text = f"m,n,k,time_us\n64,64,64,{time_us / 1.3:.6f}\n64,64,64,{time_us / 0.9:.6f}\n"
        summary = self.succeed("--gpu", "orin-nano", self.table(text))
        self.assertRegex(summary, r"\| time_us \| 2 \| 20\.0% \|.*\| \+10\.0% \| \+30\.0% \|")
        saved = (
            "My timings\n\n"
            + text.upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n")
            + ";;;\n"
        )
        self.assertEqual(self.succeed("--gpu", "orin-nano", self.table(saved, encoding="utf-16")), summary)
        done = correlate("--gpu", "orin-nano", self.table(text), "--max-error", 19)
        self.assertEqual(done.returncode, 1)
        self.assertIn("20.0%, above 19%", done.stderr)

    def test_bad_number_names_its_line(self):
        done = correlate("--gpu", "h100", self.table("m,n,k,time_us\n1,1,1,2\n1,1,1,fast\n"))
        self.assertEqual(done.returncode, 1)
        self.assertIn("table.csv:3: time_us is 'fast'", done.stderr)

    def test_a_comma_before_three_digits(self):
        def measured(rows):
            lines = self.succeed("--gpu", "toy", "--cases", self.table(f"m;n;k;loop_time_us\n{rows}"))
            return re.findall(r"% +(\S+) .* f16 (\w+)", lines)[0]

        self.assertEqual(measured("1.024;8;8;3,125\n8;8;8;1,5\nTotal;16;16;4,625"), ("3.125", "1024x8x8"))
        self.assertEqual(measured("1,024;8;8;3,125\n8;8;8;1.5"), ("3125", "1024x8x8"))
        done = correlate("--gpu", "toy", self.table("m;n;k;loop_time_us\n8;8;8;3,125"))
        self.assertIn("table.csv:2: loop_time_us is '3,125', whose comma could be", done.stderr)

    def test_nothing_is_dropped_or_rescaled_in_silence(self):
        nsight = "ID,Kernel Name,Metric Name,Metric Unit,Metric Value\n0,f,"
        for text, message in (
            ("m,n,k,loop_time_us\n8,8,8,\n", "left out 1: no time"),
            ("name,kernel_id,cycles\na,1,5\na,1,6\n", "table.csv:3: kernel_id"),
            (nsight + "Elapsed Cycles,Kcycle,16\n", "the unit 'Kcycle'"),
            (nsight + "Executed Instructions,inst,16\n", "--max-error needs measured cycles"),
        ):
            done = correlate(
                "--gpu", "h100", "--traces", SAMPLES / "mma_f16_256", "--max-error", 1, self.table(text)
            )
            self.assertEqual(done.returncode, 1)
            self.assertIn(message, done.stderr)

    def test_nsight_pages_agree_with_our_own_table(self):
        own = "name,cycles,time_ns,dram_read_bytes\nmma_f16_256,15913,8064,293376\n"
        raw = (
            '==PROF== Connected to process 1\n"ID","Kernel Name","gpc__cycles_elapsed.max",'
            '"gpu__time_duration.sum",'
            '"dram__bytes_read.sum"\n"","","cycle","ns","byte"\n"0","f<a, b>","15,913","8,064","293,376"\n'
        )
        details = (
            '"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"\n'
            '"0","f","Elapsed Cycles","cycle","15,913"\n'
            '"0","f","Duration","usecond","8.064"\n"0","f","dram__bytes_read.sum","Kbyte","293.376"\n'
        )
        summaries = {
            self.succeed("--gpu", "h100", "--traces", SAMPLES, self.table(text, "mma_f16_256.csv"))
            for text in (own, raw, details)
        }
        self.assertEqual(len(summaries), 1)
        self.assertIn("| dram_read_bytes | 1 |", summaries.pop())

    @unittest.skipUnless(importlib.util.find_spec("matplotlib"), "needs matplotlib")
    def test_files_and_plots(self):
        self.succeed("--gpu", "orin-nano", SOURCE / "tests/fixtures/profiler.txt", "--out", self.folder)
        with (self.folder / "cases.csv").open() as file:
            self.assertEqual([row["measured"] for row in csv.DictReader(file)], ["62.5"])
        self.assertEqual((self.folder / "orin-nano-cutlass-profiler.png").read_bytes()[1:4], b"PNG")

    def test_orin_kernels_come_out_in_the_measured_order(self):
        lines = self.succeed(DATA / "published_gemms.csv", "--only", "SUPER.*816gemm", "--cases").splitlines()
        times = [[float(word) for word in line.split()[1:3]] for line in lines if "cutlass_" in line]
        self.assertEqual(len(times), 9)
        for faster, slower in itertools.permutations(times, 2):
            if slower[0] > 1.05 * faster[0]:
                self.assertLess(faster[1], slower[1])

    def test_trace_errors_have_not_grown(self):
        # One small kernel, whose NVBit trace lacks the constant misses that take 5% of its time.
        self.succeed(DATA / "h100_counters.csv", "--traces", SAMPLES, "--max-error", 15)

    @unittest.skipUnless(H100_TRACES.is_dir(), "the NVBit traces of the H100 are not there")
    def test_nvbit_errors_have_not_grown(self):
        tables = [DATA / "h100_counters.csv", DATA / "h100_library_counters.csv"]
        cases = "chase|reduce|histogram|spmv|stencil|mma_f16_256|mma_s8|attention"
        self.succeed(*tables, "--traces", H100_TRACES, "--only", cases, "--max-error", 7)

    @unittest.skipUnless(shutil.which("nvcc"), "there is no nvcc")
    def test_microbenchmarks_still_match(self):
        probes = "^(ffma|mufu|shared|l1|l2_near|dram|wgmma_n128|tma|cta)_latency|^sm_read|^mma_f16_k16"
        command = [
            sys.executable,
            SOURCE / "validation/microbench.py",
            "compare",
            "--gpu",
            "h100",
            "--only",
            probes,
        ]
        command += ["--table", DATA / "h100_microbench.csv", "--warpsim", PROGRAM, "--work", self.folder]
        done = subprocess.run([*command, "--max-error", "2"], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_gemm_errors_have_not_grown(self):
        short = "_(256|512|1024|2048|skinny)$"
        self.succeed(DATA / "h100_counters.csv", "--generated", "--only", short, "--quick", "--max-error", 10)
        self.succeed(
            DATA / "h100_cublas.csv", "--only", r" \d{1,4}x\d{4}x\d{3}$", "--quick", "--max-error", 15
        )
        self.succeed(
            DATA / "published_gemms.csv",
            "--only",
            "(A100|B200): .* 4096x4096x4096",
            "--quick",
            "--max-error",
            10,
        )


if __name__ == "__main__":
    unittest.main()
