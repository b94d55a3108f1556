"""A full disk or Ctrl-C leaves no half-written file, and whatever was there before."""

import os
import resource
import signal
import subprocess
import unittest

from trace_case import CLUSTER, EXIT, PROGRAM, SAMPLE, SOURCE, TraceCase, block, header, warpsim

RUN = ["run", "--gpu", "h100"]
GEMM = ["gemm", "--gpu", "a100", "-m", "128", "-n", "128", "-k", "64"]
SWEEP = ["sweep", "--no-cache", "--gpu", "h100", CLUSTER, "--vary", "l2.ways=2,4"]


def room_for(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class Outputs(TraceCase):
    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def writers(self):
        """Each command line lacks only the name of its output."""
        saved = self.write("saved.json", self.succeed(*RUN, CLUSTER, "--json"))
        return [
            ["convert", SAMPLE, "-o"],
            *([*RUN, CLUSTER, flag] for flag in ("--html", "--timeline", "--results")),
            *([*GEMM, flag] for flag in ("--html", "--timeline", "-o")),
            *([*SWEEP, flag] for flag in ("--html", "-o")),
            ["report", saved, "-o"],
            ["import", SOURCE / "tests/fixtures/accelsim/gpgpusim.config", "-o"],
        ]

    def test_a_full_disk_leaves_the_old_file(self):
        output = self.write("out", "old")
        for command in self.writers():
            with self.subTest(command):
                before = self.files()
                done = warpsim(*command, output, preexec_fn=room_for(100))
                self.assertEqual((done.returncode, self.files()), (1, before))
                self.assertRegex(done.stderr, "cannot write .*out: ")

    @unittest.skipUnless(os.path.exists("/dev/full"), "there is no /dev/full")
    def test_a_full_standard_output_is_an_error(self):
        for command in (
            [*RUN, CLUSTER],
            [*RUN, CLUSTER, "--accelsim-stats"],
            GEMM,
            SWEEP,
            ["info", CLUSTER],
            ["gpus"],
        ):
            with self.subTest(command), open("/dev/full", "w") as full:
                done = subprocess.run(
                    [PROGRAM, *command], stdout=full, stderr=subprocess.PIPE, text=True, check=False
                )
                self.assertEqual(done.returncode, 1)
                self.assertRegex(done.stderr, "cannot write")

    def test_results_keep_only_whole_rows(self):
        self.write_list(["a", "b"])
        results = self.folder / "results.tsv"
        self.succeed(*RUN, self.folder, "--results", results)
        rows = results.read_text().splitlines(keepends=True)
        limit = room_for(len("".join(rows)) - 5)
        self.refuse(1, "--resume", *RUN, self.folder, "--results", results, preexec_fn=limit)
        self.assertEqual(results.read_text(), "".join(rows[:-1]))

    def test_an_export_appears_whole_or_not_at_all(self):
        kernels = self.write("kernelslist.g", f"{CLUSTER}\n{SAMPLE}/kernel-1.traceg\n")
        self.succeed("convert", SAMPLE, "--to", "accelsim", "-o", self.folder / "old")
        before = self.files()
        for folder in ("old", "new"):
            command = ["convert", kernels, "--to", "accelsim", "-o", self.folder / folder]
            self.refuse(1, "cannot write .*kernel-2", *command, preexec_fn=room_for(50000))
        self.assertEqual(self.files(), before)
        self.assertFalse((self.folder / "new").exists())

    def test_a_long_export_that_fails_is_no_trace(self):
        cut = self.write("cut.traceg", header())
        command = ["convert", self.folder / "kernelslist.g", "--to", "accelsim", "-o", self.folder / "out"]
        self.write("kernelslist.g", f"{CLUSTER}\n" * 250 + f"{cut}\n")
        self.refuse(1, "cut short", *command)
        self.refuse(1, "names no kernel", "info", self.folder / "out")
        self.write("kernelslist.g", f"{CLUSTER}\n" * 250)
        self.succeed(*command)
        self.assertEqual(len(self.info(self.folder / "out")["kernels"]), 250)

    def test_ctrl_c_leaves_the_old_file(self):
        """The trace comes through a pipe that never ends."""
        output = self.write("out", "old")
        text = header(grid="99999,1,1") + "".join(block([EXIT], number) for number in range(30000))
        for command in (
            ["convert", "-o", output],
            ["convert", "--to", "accelsim", "-o", self.folder],
            [*RUN, "--html", output],
            [*RUN, "--timeline", output],
        ):
            before = self.files()
            with (
                self.subTest(command),
                subprocess.Popen(
                    [PROGRAM, *command, "/dev/stdin"],
                    stdin=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                ) as process,
            ):
                process.stdin.write(text.encode())
                process.stdin.flush()
                process.send_signal(signal.SIGINT)
                self.assertEqual((process.wait(300), self.files()), (-signal.SIGINT, before))


if __name__ == "__main__":
    unittest.main()
