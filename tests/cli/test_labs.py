"""Runs every command of every lab, and checks the claims of the answers."""

import os
import re
import subprocess
import tempfile
import unittest

from trace_case import SOURCE, TraceCase

LABS = SOURCE / "docs/labs"


def table(output):
    """The columns of a sweep's aligned table, by name."""
    names, *rows = [re.split(r"  +", line) for line in output.splitlines()]
    return {
        name: [float(row[i]) if re.fullmatch(r"[\d.e+-]+", row[i]) else row[i] for row in rows]
        for i, name in enumerate(names)
    }


def longest_silence(diagram):
    """The most cycles in a row of a --pipeline diagram in which no warp issues."""
    lanes = {}
    for warp, cells in re.findall(r"^ +0 +(\d+) {3}(.+)$", diagram, re.MULTILINE):
        lanes[warp] = lanes.get(warp, "") + cells
    busy = "".join("x" if {"F", "G"} & set(cycle) else " " for cycle in zip(*lanes.values(), strict=False))
    return max(map(len, busy.lstrip().split("x")))


class Labs(unittest.TestCase):
    def outputs(self, number):
        (lab,) = LABS.glob(f"{number}-*.md")
        text = lab.read_text()
        questions = re.findall(r"^\d+\. ", text, re.MULTILINE)
        self.assertEqual(
            re.findall(r"^\d+\. ", (LABS / "answers" / lab.name).read_text(), re.MULTILINE), questions
        )
        commands = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)).splitlines()
        with tempfile.TemporaryDirectory() as cache:
            return [self.shell(command, cache) for command in commands]

    def shell(self, command, cache):
        done = subprocess.run(
            ["bash", "-c", 'warpsim() { "$WS_PROGRAM" "$@"; }; ' + command],
            cwd=LABS,
            env=os.environ | {"WARPSIM_CACHE": cache},
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotRegex(done.stderr, r"[1-9]\d* failed")
        return done.stdout

    def assert_near(self, found, expected, tolerance=0.03):
        for one, wanted in zip(found, expected, strict=True):
            self.assertAlmostEqual(one, wanted, delta=wanted * tolerance, msg=found)

    def test_every_lab_has_a_test(self):
        tested = sorted(name.split("_")[1] for name in dir(self) if re.match(r"test_\d", name))
        self.assertEqual(tested, sorted(lab.name[0] for lab in LABS.glob("[0-9]*.md")))

    def test_1_latency(self):
        chains, memory, occupancy, registers = self.outputs(1)
        self.assert_near(table(chains)["cycles"], [4800, 2400, 1200, 1200, 4800, 4800])
        self.assert_near(table(memory)["cycles"], [24000] * 4 + [32 * 900], 0.07)
        self.assertGreater(table(memory)["ipc"][-1], 0.9)
        cycles = table(occupancy)["cycles"]
        self.assert_near([cycles[0] / cycles[1], cycles[1] / cycles[2]], [2, 2], 0.06)
        self.assertLess(cycles[2] / cycles[3], 1.8)
        self.assertGreater(table(occupancy)["util_dram"][3], 0.8)
        self.assertIn("2 fit on an SM (limited by registers)", registers)

    def test_2_schedulers(self):
        in_turns, greedy, grid, starved = self.outputs(2)
        self.assertGreater(longest_silence(in_turns), 100)
        self.assertLess(longest_silence(greedy), 30)
        cycles = table(grid)["cycles"]
        one, six, eight = cycles[:3], cycles[3:6], cycles[6:]
        self.assert_near(one, [20 * 250] * 3)
        self.assertEqual(len(set(one)), 1)
        self.assertEqual((min(six), max(eight), min(eight)), (six[1], eight[1], eight[2]))
        self.assert_near([eight[1]], [2 * six[1]], 0.1)
        self.assertRegex(starved, r"(?m)^ +0 +0 .*G")
        self.assertNotRegex(starved, r"(?m)^ +0 +7 .*G")

    def test_3_coalescing(self):
        strides, lines, offsets = map(table, self.outputs(3))
        self.assertEqual(strides["dram_bytes"], [262144 * n for n in (1, 2, 4, 8, 8, 8)])
        self.assert_near(strides["cycles"][3:], [32768] * 3, 0.05)
        self.assertEqual(lines["dram_bytes"], [262144 * n for n in (8, 16, 32, 32)])
        self.assert_near(offsets["dram_bytes"], [262144] * 2, 0.001)
        self.assert_near(offsets["cycles"][1:], offsets["cycles"][:1], 0.05)
        self.assertGreater(offsets["l1_hit_rate"][1], 0.15)

    def test_4_banks(self):
        pitches, cures = map(table, self.outputs(4))
        cycles = pitches["cycles"]
        self.assert_near([cycles[0], *cycles[3:]], [1024 * n for n in (32, 4, 8, 16)], 0.15)
        self.assertLess(cycles[2], 1.15 * cycles[1])
        self.assertEqual(pitches["busiest"][:2], ["shared", "issue"])
        self.assertEqual(cures["cycles"], [cycles[1]] * 3)

    def test_5_pipeline(self):
        plain, long_work, far, crowded = (table(output)["cycles"] for output in self.outputs(5))
        self.assert_near([plain[0], *plain[3:]], [32000, 9500, 9500, 9500], 0.07)
        self.assertGreater(plain[2], 1.05 * plain[3])
        self.assert_near(long_work[1:], [28500] * 3)
        self.assert_near(far[2:3], far[3:])
        self.assertGreater(far[1], 1.1 * far[2])
        self.assertGreater(crowded[1], 1.5 * crowded[0])

    def test_6_waves(self):
        stairs, finer, gemms, chosen = map(table, self.outputs(6))
        self.assert_near(stairs["cycles"], [4000, 4000, 8000, 8000, 12000])
        self.assert_near(finer["cycles"], [8000, 5000])
        one_wave, two_waves = gemms["time_us"]
        self.assertGreater(two_waves, 1.6 * one_wave)
        self.assertTrue(1.08 * one_wave < chosen["time_us"][0] < two_waves, chosen)

    def test_7_orin(self):
        explained, better, saving = self.outputs(7)
        self.assertRegex(explained, r"sparsity +x 0\.500 +33\.4")
        self.assertRegex(explained, r"instruction +x 0\.500 +16\.7")
        self.assert_near([float(re.search(r"us, ([\d.]+) TOPS", explained)[1])], [15], 0.25)
        dense, sparse = table(better)["tflops"]
        self.assertGreater(dense, 0.7 * 33.4)
        self.assertTrue(dense < sparse < 1.8 * dense, better)
        self.assert_near(table(saving)["peak_tflops"], [20], 0.05)

    def test_8_pairs(self):
        fast, slowed, what_if = map(table, self.outputs(8))
        gains = [rates["tflops"][1] / rates["tflops"][0] - 1 for rates in (fast, slowed)]
        self.assertTrue(0.2 < gains[0] < 0.5 and abs(gains[1]) < 0.05, gains)
        self.assertGreater(min(fast["util_sm_read"]), 0.8)
        today, with_tmem, _, fastest = what_if["tflops"]
        self.assertGreater(what_if["util_tensor"][0], 0.75)
        self.assertTrue(today < with_tmem < 1.33 * today and fastest < 6 * with_tmem, what_if)
        self.assertNotEqual(what_if["busiest"][3], "tensor")


class WrittenKernels(TraceCase):
    def test_convert_keeps_the_timing(self):
        kernel = f"{LABS}/pipeline.wsk:stages=3"
        self.succeed("convert", kernel, "-o", self.folder / "k.wst")
        cycles = [
            re.search(r"Cycles.*", self.succeed("run", "--gpu", "toy", path))[0]
            for path in (kernel, self.folder / "k.wst")
        ]
        self.assertEqual(cycles[0], cycles[1])
        self.succeed("convert", kernel, "--to", "accelsim", "-o", self.folder / "text")
        for path in (kernel, self.folder / "text"):
            self.assertIn("pipeline", self.succeed("info", path))

    def test_sweeps_notice_settings_and_edits(self):
        kernel = self.folder / "k.wsk"
        for factor in (1, 3):
            kernel.write_text(f"n = 2\nrepeat {factor} * n\nNOP\nend\n")
            options = [
                "--gpu",
                "toy",
                "--cache-dir",
                self.folder,
                "--columns",
                "warp_instructions",
                "--format",
                "csv",
            ]
            counts = self.succeed("sweep", kernel, f"{kernel}:n=5", *options).split()
            self.assertEqual(counts, ["warp_instructions", str(2 * factor), str(5 * factor)])
        self.refuse(
            2, "nearest is 'cycles'", "sweep", "--gpu", "toy", kernel, "--no-cache", "--columns", "cycle"
        )

    def test_the_manual_s_example_runs(self):
        example = re.search(r"```\n(.*?)```", (SOURCE / "docs/kernels.md").read_text(), re.DOTALL)[1]
        (self.folder / "sum.wsk").write_text(example)
        self.assertIn("8 CTAs of 128 threads", self.succeed("run", "--gpu", "toy", self.folder / "sum.wsk"))


if __name__ == "__main__":
    unittest.main()
