"""Each stated limit refuses its input within 1 GB of address space, and ordinary runs fit into that too."""

import gzip
import resource
import subprocess
import unittest

from trace_case import EXIT, PROGRAM, SAMPLE, TraceCase, block, header, warpsim


def cap(megabytes):
    """Sanitizers need more address space than any cap allows, and go without."""

    def apply():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))

    return apply if warpsim("--version", preexec_fn=apply).returncode == 0 else None


def endless(start, unit):
    """10 GB once it is decompressed."""
    return gzip.compress(start.encode()) + gzip.compress(unit.encode() * (10**7 // len(unit))) * 1000


CAP = cap(1024)


class Limits(TraceCase):
    def refuse_file(self, message, command, name, content):
        with self.subTest(message):
            self.refuse(1, message, *command.split(), self.write(name, content), preexec_fn=CAP)

    def test_traces(self):
        many = block(["0 NOP 0 0"] * (2**20 + 1))
        for message, content in (
            (":8: this line is over the limit of 16 MiB", endless(header(), "0")),
            ("blank lines is over the limit of 16 MiB", endless(header(), "\n")),
            (":1048577: .* lines in a row with no instruction", endless("", "-shmem = 0\n")),
            ("lines in a row with no instruction", endless(header() + block([EXIT]), "#\n")),
            (
                "lines in a row with no instruction",
                endless(header() + f"0 0 0 0 0000 ffffffff {EXIT} 0\n", "#\n"),
            ),
            (":2: a grid of .* outside the limits", header(grid="2147483647,3,1")),
            (":2: a grid of .* outside the limits", header(grid="1,65536,1")),
            (":3: a block of .* outside the limits", header(block="1024,9,1")),
            ("has warps 0 to 0", header() + block([EXIT]).replace("warp = 0", "warp = 4000000000")),
            (
                "a cluster of .* outside",
                header() + block([EXIT]).replace("warp", "cluster cta = 32,0,0\nwarp"),
            ),
            ("lacks 99999999998 of the lines", header() + block([EXIT]).replace("= 1\n", "= 99999999999\n")),
            ("limit of 1048576 static instructions", header() + many),
            ("too much memory", b"\x28\xb5\x2f\xfd\x00\xa0" + bytes(9)),
        ):
            self.refuse_file(message, "run --gpu h100", "kernel-1.traceg", content)

    def test_lists(self):
        self.write_list(["a"])
        for line in ("kernel-1.traceg\n", "MemcpyHtoD,0,1\n"):
            self.refuse_file(":4194305: .*limit of 4194304 lines", "info", "kernelslist.g", endless("", line))

    def test_configs(self):
        for level in range(1, 18):
            self.write(f"{level}.cfg", f'inherit = "{level + 1}";' if level < 17 else "")
        self.succeed("gpus", "show", self.folder / "1.cfg")
        for message, content in (
            ("more than 16 levels of inherit", 'inherit = "1";'),
            (":1: sm.count is '100000', but must be a whole number from 1 to", "sm = { count = 100000; };"),
            ("limit of 1 MiB", endless("", "\n")),
            ("limit of 20000 settings", "".join(f"a{i:x}=1 " for i in range(100000))),
            ("0.cfg:1: ", "a = " + "(" * 500000),
        ):
            self.refuse_file(message, "gpus show", "0.cfg", content)
        self.refuse_file("limit of 1 MiB", "import", "gpgpusim.config", endless("", "\n"))
        large = ["--set=sm.count=4096", "--set=l1.size=64MiB"]
        self.refuse(1, "to simulate.*sm.count", "run", "--gpu", "h100", *large, SAMPLE, preexec_fn=CAP)

    def test_written_kernels(self):
        for message, content in (
            ("limit of 1 MiB", endless("", "\n")),
            (
                "at most 33554432 steps",
                "repeat 100000\nrepeat 100000\nLDG R1, [4 * (random(lane) % 999)]\nend\nend",
            ),
            ("at most 65536 lines", "unroll i < 1 << 40\nNOP\nend"),
            ("at most 16 deep", "repeat 2\n" * 17),
            ("warps is 257", "warps = 257\nNOP"),
        ):
            self.refuse_file(message, "run --gpu h100", "kernel.wsk", content)

    def test_the_largest_grid_costs_only_its_traced_blocks(self):
        trace = self.write("kernel-1.traceg", header(grid="2147483647,2,1") + block([EXIT], 2147483646))
        self.assertRegex(
            str(self.run_json(trace, preexec_fn=CAP)["warnings"]), "only 1 of the grid's 4294967294"
        )

    def test_threads_fit(self):
        self.assertEqual(self.run_json(SAMPLE, "--threads", 1024, preexec_fn=CAP), self.run_json(SAMPLE))
        self.succeed(
            *["gemm", "--gpu", "b200", "-m", "1024", "-n", "1024", "-k", "64", "--threads", "64"],
            preexec_fn=CAP,
        )

    @unittest.skipUnless(cap(200), "this build does not start under a memory cap")
    def test_memory_does_not_follow_a_trace_s_length(self):
        """400 MB of text, grouped and raw, through 200 MB of address space."""
        blocks, lines = 400, 5000
        line = "0010 ffffffff 1 R0 LDG.E 1 R2 4 0" + " 0x10" * 32 + " 0\n"

        def grouped(number):
            return (
                f"#BEGIN_TB\nthread block = {number},0,0\nwarp = 0\ninsts = {lines}\n{line * lines}#END_TB\n"
            )

        def raw(number):
            return f"{number} 0 0 0 {line}" * (lines - 1) + f"{number} 0 0 0 0020 ffffffff {EXIT} 0\n"

        for form in (grouped, raw):
            command = [PROGRAM, "info", "--json", "/dev/stdin"]
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, preexec_fn=cap(200)
            ) as process:
                process.stdin.write(header(grid=f"{blocks},1,1"))
                process.stdin.writelines(map(form, range(blocks)))
                output = process.communicate()[0]
            self.assertIn(f'"warp_instructions": {blocks * lines}', output)


if __name__ == "__main__":
    unittest.main()
