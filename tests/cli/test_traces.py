"""`info`, `convert` and `run` as a user meets them."""

import gzip
import json
import lzma
import os
import resource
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


if __name__ == "__main__":
    unittest.main()
