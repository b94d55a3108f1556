"""`info`, `convert` and `run` as a user meets them."""

import gzip
import json
import lzma
import os
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["WS_SOURCE_DIR"])
SHARED = Path(os.environ["WS_SHARED_DIR"])
SAMPLE = SOURCE / "traces/samples/mma_f16_256"
CLUSTER = SOURCE / "tests/fixtures/cluster.traceg"


def warpsim(*arguments, **options):
    command = [os.environ["WS_PROGRAM"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)


class TraceCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def succeed(self, *arguments):
        done = warpsim(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def refuse(self, status, message, *arguments, **options):
        done = warpsim(*arguments, **options)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertRegex(done.stderr, message)

    def info(self, *arguments):
        return json.loads(self.succeed("info", "--json", *arguments))

    def write_list(self, names):
        for number, name in enumerate(names, 1):
            (self.folder / f"kernel-{number}.traceg").write_text(CLUSTER.read_text().replace("pair", name))
        lines = [f"kernel-{number}.traceg\n" for number in range(1, len(names) + 1)]
        (self.folder / "kernelslist.g").write_text("".join(lines))


class Reading(TraceCase):
    def test_files_as_people_save_them(self):
        text = CLUSTER.read_text()
        expected = self.info("--code", CLUSTER)
        variants = {
            "crlf": text.replace("\n", "\r\n").encode(),
            "cr": text.replace("\n", "\r").encode(),
            "bom": text.encode("utf-8-sig"),
            "utf-16": text.replace("\n", "\r\n").encode("utf-16"),
            "title": ("My trace\n\n" + text.rstrip()).encode(),
            "blanks": text.replace("\n", " \t\n\n  ").encode(),
            "gzip": gzip.compress(text[:500].encode()) + gzip.compress(text[500:].encode()),
            "xz": lzma.compress(text.encode("utf-16")),
        }
        for name, content in variants.items():
            with self.subTest(name):
                (self.folder / name).write_bytes(content)
                self.assertEqual(self.info("--code", self.folder / name), expected)

    def test_cut_archive(self):
        (self.folder / "kernel-1.traceg.xz").write_bytes((SAMPLE / "kernel-1.traceg.xz").read_bytes()[:9000])
        self.refuse(1, "kernel-1.traceg.xz: .*cut short", "info", "--json", self.folder)

    def test_missing_kernel_file(self):
        self.write_list(["a", "b"])
        (self.folder / "kernel-2.traceg").unlink()
        self.refuse(1, "kernelslist.g:2: there is no kernel-2.traceg", "info", self.folder)

    def test_selection(self):
        self.write_list(["add", 'say "mul"', "add", "mul"])
        self.succeed("convert", self.folder, "-o", self.folder / "all.wst")
        for trace in (self.folder, self.folder / "all.wst"):
            for flags, launches in (("--launches=1,3-", [1, 3, 4]), ("--kernel=mul", [2, 4])):
                self.assertEqual([k["launch"] for k in self.info(trace, flags)["kernels"]], launches)
            self.refuse(1, "none of its 4 launches", "info", trace, "--kernel=div")
            self.refuse(2, "no list of launches", "info", trace, "--launches=3-2")

    def test_export_keeps_the_instructions(self):
        self.succeed("convert", SAMPLE, "--to", "accelsim", "-o", self.folder / "text")
        self.assertEqual(self.info("--code", self.folder / "text"), self.info("--code", SAMPLE))

    def test_full_disk_leaves_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

        output = self.folder / "out.wst"
        output.write_text("old")
        self.refuse(1, "cannot write", "convert", SAMPLE, "-o", output, preexec_fn=limit)
        self.assertEqual((list(self.folder.iterdir()), output.read_text()), ([output], "old"))

    @unittest.skipUnless((SHARED / "public-traces").is_dir(), "no real traces beside the project")
    def test_real_traces_keep_every_line(self):
        for folder in sorted((SHARED / "public-traces").glob("*/kernelslist.g")):
            with self.subTest(folder.parent.name):
                lines = 0
                for path in folder.parent.glob("*.xz"):
                    text = lzma.decompress(path.read_bytes())
                    lines += sum(int(part.split(None, 1)[0]) for part in text.split(b"insts = ")[1:])
                self.assertEqual(self.info(folder)["warp_instructions"], lines)


class Running(TraceCase):
    def run_json(self, *arguments):
        return json.loads(self.succeed("run", "--gpu", "h100", "--json", *arguments))

    def test_text_wst_and_threads_agree(self):
        self.succeed("convert", SAMPLE, "-o", self.folder / "sample.wst")
        result = self.run_json(SAMPLE)
        self.assertEqual(result["warp_instructions"], 36240)
        self.assertEqual(self.run_json(self.folder / "sample.wst"), result)
        self.assertEqual(self.run_json(SAMPLE, "--threads", 3), result)

    def test_resume_goes_on_at_the_next_kernel(self):
        self.write_list(["=first", "tab\tname", "third"])
        results = self.folder / "results.tsv"
        flags = [self.folder, "--cache", "cold", "--results", results]
        whole = self.run_json(*flags)
        rows = results.read_text()
        results.write_text(rows[:-20])
        (self.folder / "kernel-1.traceg").write_text(CLUSTER.read_text().split("#BEGIN_TB")[0])
        resumed = self.run_json(*flags, "--resume")
        self.assertEqual(resumed["kernels"][:2], whole["kernels"][:2])
        for key in ("name", "launch", "start_cycle", "warp_instructions"):
            self.assertEqual(resumed["kernels"][2][key], whole["kernels"][2][key])
        self.assertEqual(results.read_text().splitlines()[:-1], rows.splitlines()[:-1])
        self.refuse(1, "not results of this trace", "run", "--gpu", "h200", *flags, "--resume")

    def test_the_last_register_of_a_fragment_is_awaited(self):
        def cycles(register):
            header = CLUSTER.read_text().split("#BEGIN_TB")[0].replace("(2,1,1)", "(1,1,1)")
            code = ["1 R11 LDG.E 1 R2 4 1 0x1000 4", f"1 R12 HMMA.16816.F32 3 R{register} R16 R12 0"]
            code += ["1 R30 FADD 1 R30 0"] * 50 + ["0 EXIT 0 0"]
            lines = [f"0 0 0 0 {16 * i:04x} ffffffff {line} 0\n" for i, line in enumerate(code)]
            (self.folder / "kernel-1.trace").write_text(header + "".join(lines))
            return self.run_json(self.folder)["cycles"]

        self.assertGreater(cycles(8), cycles(4) + 100)

    def test_a_wait_that_nothing_ends_is_explained(self):
        (self.folder / "kernel-1.traceg").write_text(CLUSTER.read_text().replace("1 00000018", "1 00000020"))
        self.refuse(1, "(?s)deadlock.*mbarrier", "run", "--gpu", "h100", self.folder)

    def test_usage(self):
        self.refuse(2, "name a GPU", "run", SAMPLE)
        self.refuse(2, "keep, cold or warm", "run", "--gpu", "h100", "--cache", "hot", SAMPLE)
        self.refuse(2, "no command", "simulate")

    @unittest.skipUnless(shutil.which("nvcc") and SHARED.is_dir(), "needs nvcc and the H100 traces")
    def test_cubin_adds_control_bits(self):
        cubin, trace = self.folder / "simt.cubin", SHARED / "h100/traces/spmv"
        source = SOURCE / "validation/programs/simt.cu"
        subprocess.run(
            ["nvcc", "-O3", "-std=c++17", "-arch=sm_90a", "-cubin", "-o", cubin, source], check=True
        )
        kernel = self.info(trace, "--cubin", cubin, "--code")["kernels"][0]
        self.assertTrue(kernel["control_bits"])
        self.assertEqual(kernel["code"][1]["text"], "S2R R0, SR_CTAID.X")
        self.assertRegex(self.info(SAMPLE, "--cubin", cubin)["warnings"][0], "no sm_90 code")


if __name__ == "__main__":
    unittest.main()
