"""No command overwrites what it reads, wipes earlier results, or drops part of its input in silence."""

import json
import os
import shutil
import subprocess
import time
import unittest

from test_limits import CAP
from trace_case import CLUSTER, PROGRAM, SOURCE, TraceCase, warpsim

RUN = ["run", "--gpu", "h100"]


class NothingLost(TraceCase):
    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def test_inputs_are_not_overwritten(self):
        self.write_list(["a", "b"])
        self.succeed("convert", CLUSTER, "-o", self.folder / "x.wst")
        (self.folder / "link").symlink_to("x.wst")
        self.write("x.wsk", "warps = 1\nNOP\n")
        self.write("x.cfg", 'inherit = "h100";')
        self.write("x.json", self.succeed(*RUN, CLUSTER, "--json"))
        shutil.copy(SOURCE / "tests/fixtures/profiler.txt", self.folder)
        shutil.copy(SOURCE / "tests/fixtures/accelsim/gpgpusim.config", self.folder)
        before = self.files()
        for command in (
            "run --gpu h100 x.wst --results x.wst",
            "run --gpu h100 x.wst --html link",
            "run --gpu h100 x.wsk:warps=2 --timeline x.wsk",
            "run --gpu h100 . --html kernel-2.traceg",
            "run --gpu x.cfg x.wst --html ./x.cfg",
            "run --gpu h100 x.wst --html new --timeline ./new",
            "convert . --launches 2 --to accelsim -o .",
            "convert x.wst -o x.wst",
            "gemm --gpu a100 --from profiler.txt --html profiler.txt",
            "sweep --no-cache --gpu h100 x.wst -o x.wst",
            "sweep --no-cache --gpu x.cfg x.wst --html x.cfg",
            "report x.json -o x.json",
            "import gpgpusim.config -o gpgpusim.config",
        ):
            with self.subTest(command):
                self.refuse(2, "is an input|two outputs", *command.split(), cwd=self.folder)
                self.assertEqual(self.files(), before)

    def test_earlier_results_move_aside(self):
        results, texts = self.folder / "r.tsv", []
        for mode in ("keep", "cold", "warm"):
            done = warpsim(*RUN, "--cache", mode, CLUSTER, "--results", results)
            texts.append(results.read_text())
        self.assertIn("r.tsv.2", done.stderr)
        self.assertEqual([(self.folder / f"r.tsv.{n}").read_text() for n in (1, 2)], texts[:2])

    def test_resume_tells_of_a_changed_shipped_value(self):
        self.write_list(["a", "b"])
        configs = shutil.copytree(SOURCE / "configs", self.folder / "configs")
        options = {"env": {**os.environ, "WARPSIM_CONFIGS": str(configs)}}
        command = [self.folder, "--results", self.folder / "r.tsv", "--resume"]
        self.run_json(*command, **options)
        self.assertNotIn("two models", str(self.run_json(*command, **options)["warnings"]))
        (configs / "h100.cfg").rename(configs / "old.cfg")
        (configs / "h100.cfg").write_text('inherit = "old"; l2 = { latency = 77; };')
        self.assertIn("two models", str(self.run_json(*command, **options)["warnings"]))
        self.refuse(1, "not results of this", *RUN, *command, "--set", "l2.latency=77", **options)

    def test_a_trace_replaced_during_a_sweep(self):
        text = "ctas = 64\nwarps = 8\nrepeat {}\nFADD R1, R1, R2\nend\n"
        kernel, cache = self.write("k.wsk", text.format(200)), self.folder / "cache"
        command = ["sweep", "--gpu", "toy", kernel, "--vary", "l2.latency=1:5000", "-j", "1"]
        with subprocess.Popen(
            [PROGRAM, *command, "--cache-dir", cache],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            while not any(cache.glob("*/*")) and process.poll() is None:
                time.sleep(0.01)
            self.write("new", text.format(100)).replace(kernel)
            output, errors = process.communicate()
        self.assertEqual((process.returncode, output), (1, ""))
        self.assertIn("k.wsk changed while the sweep ran", errors)
        self.write("k.wsk", text.format(200))
        rows = self.succeed(*command, "--cache-dir", cache, "--collect", "--columns", "warp_instructions")
        self.assertEqual(set(rows.split()), {"warp_instructions", str(64 * 8 * 200)})

    def test_configs_that_end_early(self):
        rest = "\nsm = { count = 64; };\n"
        for message, text in (
            (r"x.cfg:1: this /\* is never closed", 'inherit = "h100"; /* note' + rest),
            ("x.cfg:2: this quotation mark", 'inherit = "h100";\ngpu = { description = "x"; };"' + rest),
            ("x.cfg sets nothing", "# later\n"),
        ):
            self.refuse(1, message, "gpus", "show", self.write("x.cfg", text))
        sound = 'inherit = "h100"; # 19"\n/* " */ gpu = { description = "a \\" /* b"; }; // "' + rest
        (gpu,) = json.loads(self.succeed("gpus", "show", self.write("x.cfg", sound), "--json"))["gpus"]
        self.assertEqual(gpu["sm.count"], 64)

    def test_an_unused_parameter_is_named(self):
        kernel = self.write("k.wsk", "blocks = 8\nn = 2\nwarps = n\nNOP\n")
        warnings = [text for text in self.run_json(kernel)["warnings"] if "nothing uses" in text]
        self.assertEqual(len(warnings), 1)
        self.assertIn("k.wsk:1: nothing uses the parameter 'blocks'", warnings[0])

    def test_a_thousands_separator_is_not_two_values(self):
        self.refuse(1, "thousands", "sweep", "--gpu", "toy", "--gemm", "64x64x64", "--vary", "m=1,024")

    def test_each_json_key_comes_once(self):
        def once(pairs):
            self.assertEqual(len(pairs), len(dict(pairs)), [key for key, _ in pairs])

        for command in (
            [*RUN, CLUSTER, "--detail"],
            ["gemm", "--gpu", "toy", "-m", 64, "-n", 64, "-k", 64, "--tune"],
            ["info", CLUSTER, "--code"],
            ["gpus"],
        ):
            json.loads(self.succeed(*command, "--json"), object_pairs_hook=once)

    def test_a_large_result_is_drawn(self):
        saved = self.write("large.json", self.succeed(*RUN, CLUSTER, "--json")[:-2] + " " * (65 << 20) + "}")
        self.succeed("report", saved, "-o", os.devnull)

    def test_many_jobs_under_a_memory_limit(self):
        command = ["sweep", "--no-cache", "--gpu", "h200", CLUSTER, "--vary", "l2.latency=100:163", "-j", 64]
        self.assertIn("64 points: 0 from the cache, 0 failed", warpsim(*command, preexec_fn=CAP).stderr)

    def test_slurm_calls_go_to_the_named_cluster(self):
        for name, script in (
            ("sbatch", "echo '12;far'"),
            ("squeue", f'echo "$@" >> {self.folder}/asked; echo CLUSTER: far'),
        ):
            self.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)
        command = ["sweep", "--gpu", "toy", CLUSTER, "--slurm", "--sbatch=-M far", "--cache-dir", self.folder]
        done = warpsim(*command, env={**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}"})
        self.assertIn("job 12 ended without this result", done.stderr)
        self.assertIn("--jobs 12 --clusters=far", (self.folder / "asked").read_text())


if __name__ == "__main__":
    unittest.main()
