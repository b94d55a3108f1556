"""`info`, `convert` and `run` as a user meets them."""

import bz2
import gzip
import lzma
import shutil
import subprocess
import unittest

from trace_case import CLUSTER, EXIT, SAMPLE, SHARED, SOURCE, TraceCase, block, header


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
            "bzip2": bz2.compress(text.encode()),
            "xz": lzma.compress(text.encode("utf-16")),
        }
        for name, content in variants.items():
            with self.subTest(name):
                (self.folder / name).write_bytes(content)
                self.assertEqual(self.info("--code", self.folder / name), expected)

    def test_much_code_in_a_later_block(self):
        loop = block(["0 NOP 0 0"]).replace(
            "insts = 1\n", "insts = 40001\n" + "0000 ffffffff 0 NOP 0 0 0\n" * 40000
        )
        trace = self.write("k.traceg", header(grid="2,1,1") + loop + block(["0 NOP 0 0"] * 270000, 1))
        self.assertEqual(self.info(trace)["warp_instructions"], 310001)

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

    def test_archives_are_named(self):
        for kind in ("gztar", "zip"):
            archive = shutil.make_archive(str(self.folder / "traces"), kind, SAMPLE)
            self.refuse(1, f"is a {kind[-3:]} archive; unpack it", "info", archive)

    def test_a_wrong_gzip_checksum_is_noticed(self):
        packed = bytearray(gzip.compress(CLUSTER.read_bytes()))
        packed[-6] ^= 1
        self.refuse(1, "damaged", "info", self.write("a.traceg.gz", bytes(packed)))

    def test_lists_as_spreadsheets_save_them(self):
        self.write_list(["a", "b"])
        clean = "MemcpyHtoD,0x1000,64\nkernel-1.traceg\nkernel-2.traceg\n"
        expected = self.info(self.write("kernelslist.g", clean))
        for name, content in {
            "padded": b"MemcpyHtoD;0x1000;64\r\nkernel-1.traceg;;\r\n;;\r\nkernel-2.traceg;;",
            "quoted": b'"MemcpyHtoD","0x1000","64"\n"kernel-1.traceg"\n".\\kernel-2.traceg"\n',
            "unicode text": clean.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.info(self.write("kernelslist.g", content)), expected)
        for copy in ('MemcpyHtoD,0x1000,"4,096"', "MemcpyHtoD;0x1000;4 096", "MemcpyHtoD,0x1000,4.1E+03"):
            self.refuse(1, ":1: .*plain digits", "info", self.write("kernelslist.g", copy))

    def test_pasted_text(self):
        """From a web page or a terminal, and saved by PowerShell."""
        sweep = 'gpus = ["toy"]; workloads = ({ gemm = "64x64x64"; }); vary = ("l2.ways=2,4");\n'
        for name, text, command in (
            ("my.cfg", 'inherit = "h100";\nsm = { count = 7; };\n', ["gpus", "--json", "show"]),
            ("my.wsk", "repeat 3\nFADD R1, R1, R2\nend\n", ["info", "--json", "--code"]),
            ("my.config", "-gpgpu_n_clusters 7\n", ["import"]),
            ("grid.cfg", sweep, ["sweep", "--dry-run", "--no-cache"]),
        ):
            with self.subTest(name):
                expected = self.succeed(*command, self.write(name, text))
                pasted = "\x1b[1;32m" + text.replace(" ", "\xa0").replace("\n", "\x1b[0m\r\n")
                self.assertEqual(self.succeed(*command, self.write(name, pasted.encode("utf-16"))), expected)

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
    def test_text_wst_and_threads_agree(self):
        self.succeed("convert", SAMPLE, "-o", self.folder / "sample.wst")
        result = self.run_json(SAMPLE)
        self.assertEqual(result["warp_instructions"], 36240)
        self.assertEqual(self.run_json(self.folder / "sample.wst"), result)
        self.assertEqual(self.run_json(SAMPLE, "--threads", 3), result)

    def test_sampling_tells_repeated_files_from_those_that_start_alike(self):
        def kernel(number, last):
            code = ["1 R0 FADD 2 R0 R0 0"] * 4000 + [last, EXIT]
            return f"-kernel id = {number}\n" + header() + block(code)

        lasts = ["1 R0 FADD 2 R0 R0 0"] * 11 + ["1 R0 MUFU.SIN 1 R1 0", "1 R0 FADD 2 R0 R0 0"]
        names = [self.write(f"kernel-{i}.traceg", kernel(i, last)).name for i, last in enumerate(lasts, 1)]
        trace = self.write("kernelslist.g", "\n".join([*names, names[11], names[0]]))
        stored = self.folder / "all.wst"
        self.succeed("convert", trace, "-o", stored)
        from_text = self.run_json(trace, "--sample", "--threads", "2")["kernels"]
        self.assertEqual(from_text, self.run_json(stored, "--sample")["kernels"])
        self.assertEqual([kernel["launch"] for kernel in from_text], list(range(1, 16)))
        self.assertEqual([i for i, kernel in enumerate(from_text) if kernel["utilisation"]["sfu"]], [11, 13])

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
