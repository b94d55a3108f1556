"""Energy, area, the search, and the warnings that keep a sweep from misleading."""

import json
import re
import unittest

from test_mechanisms import PAPERS, WALK, MechanismCase
from trace_case import warpsim

MATH = "ctas = 264\nwarps = 8\nrepeat 200\nunroll c < 4\nFFMA R{c}, R{c}, R9, R10\nend\nend\n"


class Cost(MechanismCase):
    def test_energy_is_the_sum_of_its_events(self):
        run = self.run_json(
            self.write("math.wsk", MATH), "--set", "power.curve_mhz=300", "--set", "power.curve_mv=1000"
        )
        config, kernel = run["config"], run["kernels"][0]
        picojoules = (
            config["power.instruction_pj"] * kernel["warp_instructions"]
            + config["power.sm_cycle_pj"] * kernel["counters"]["sm_active_cycles"]
        )
        self.assertAlmostEqual(kernel["energy_parts_j"]["sm"] * 1e12 / picojoules, 1, places=6)
        self.assertAlmostEqual(sum(run["energy_parts_j"].values()) / run["energy_j"], 1, places=6)
        self.assertAlmostEqual(run["power_w"] * run["time_us"] / 1e6 / run["energy_j"], 1, places=6)

    def test_sustained(self):
        arguments = (self.write("math.wsk", MATH), "--set", "power.limit_w=200")
        burst, sustained = self.run_json(*arguments), self.run_json(*arguments, "--sustained")
        self.assertRegex(" ".join(burst["warnings"]), "the limit is 200 W.*--sustained")
        self.assertEqual(sustained["warnings"], [])
        self.assertLess(sustained["clock_mhz"], 0.9 * burst["clock_mhz"])
        self.assertAlmostEqual(sustained["power_w"], 200, delta=2)
        (row,) = self.table("--gpu", "h100", *arguments, "--sustained")
        self.assertEqual(float(row["clock_mhz"]), sustained["clock_mhz"])
        self.assertEqual(self.run_json(WALK, "--sustained")["clock_mhz"], 1980)

    def test_area_of_dies_that_it_was_not_fitted_to(self):
        # GB202, GB203 and GB205, from NVIDIA's RTX Blackwell whitepaper.
        for sms, mib, channels, published in ((192, 128, 64, 750), (84, 64, 32, 378), (50, 48, 24, 263)):
            sets = (
                "--set",
                f"sm.count={sms}",
                "--set",
                f"l2.size={mib}MiB",
                "--set",
                "l2.slices=64",
                "--set",
                f"dram.channels={channels}",
            )
            run = self.run_json(WALK, *sets, gpu="rtx5090")
            self.assertAlmostEqual(run["area_mm2"] / published, 1, delta=0.1)
            self.assertAlmostEqual(sum(run["area_parts_mm2"].values()), run["area_mm2"], places=3)

    def test_counters_as_columns(self):
        columns = "l1_read_sectors,load_latency_p50,l1_misses_in_flight,cycles"
        (row,) = self.table("--gpu", "h100", WALK, "--columns", columns)
        self.assertEqual(row["l1_read_sectors"], "800")
        self.assertAlmostEqual(float(row["load_latency_p50"]) / (int(row["cycles"]) / 200), 1, delta=0.25)
        self.assertAlmostEqual(float(row["l1_misses_in_flight"]) * 132, 0.95, delta=0.1)
        self.refuse(
            2, "no column 'l1_reed'", "sweep", "--no-cache", "--gpu", "h100", WALK, "--columns", "l1_reed"
        )

    def test_search(self):
        grid = (
            "--gpu",
            "toy",
            self.write("math.wsk", MATH.replace("200", "20")),
            "--vary",
            "sm.count=1:12",
            "--vary",
            "sm.fp32_lanes=4:64:x2",
            "--vary",
            "l2.size=1x,2x,4x",
        )
        whole = self.table(*grid)
        limit = sorted(float(row["area_mm2"]) for row in whole)[len(whole) // 2] + 0.05
        best = min(int(row["cycles"]) for row in whole if float(row["area_mm2"]) <= limit)
        search = (*grid, "--search", 30, "--max-area", limit)
        tried = self.table(*search)
        self.assertEqual(len(tried), 30)
        self.assertLessEqual(max(float(row["area_mm2"]) for row in tried), limit)
        self.assertLess(min(int(row["cycles"]) for row in tried), 1.05 * best)
        self.assertEqual(self.table(*search, "--no-cache", "--jobs", 1), tried)
        self.refuse(1, "within --max-area", "sweep", "--no-cache", *grid, "--search", 5, "--max-area", 1)
        hot = warpsim("sweep", "--no-cache", *grid, "--search", 5, "--max-power", 0.001)
        self.assertIn("none of the 5 designs", hot.stderr)


class Honesty(MechanismCase):
    def warnings(self, *arguments, gpu="h100"):
        return " | ".join(self.run_json(*arguments, gpu=gpu)["warnings"])

    def gemm(self, gpu, m, n, k, *flags):
        return json.loads(
            self.succeed("gemm", "--gpu", gpu, "-m", m, "-n", n, "-k", k, "--json", "--quick", *flags)
        )

    def test_a_changed_config_is_not_validated(self):
        self.assertEqual(self.warnings(WALK, "--clock", 1500, "--set", "l2.size=50MiB"), "")
        copy = self.succeed("gpus", "show", "h100")
        self.assertEqual(self.warnings(WALK, gpu=self.write("copy.cfg", copy)), "")
        edited = self.write("edited.cfg", copy.replace("count = 132;", "count = 120;"))
        for run in (self.run_json(WALK, gpu=edited), self.run_json(WALK, "--set", "sm.count=120")):
            self.assertRegex(
                run["warnings"][0], "changed from h100's in sm.count, so this result is not validated"
            )
            self.assertEqual(run["config"]["gpu.validation"], "unvalidated")

    def test_a_capped_key_names_its_limit(self):
        triad = f"{PAPERS}/triad.wsk:ctas=2048"
        flags = (triad, "--set", "dram.activate_interval_ns=40", "--set", "dram.clock_mhz=5000")
        self.assertRegex(
            self.warnings(*flags), r"dram.clock_mhz is capped by .*\(dram.activate_interval_ns\)"
        )
        self.assertEqual(self.run_json(*flags)["kernels"][0]["busiest"], "dram_activate")
        fast = self.gemm("a100", 2048, 2048, 2048, "--set", "mma.f16_rate=8192")
        self.assertRegex(" ".join(fast["explanation"]), "mma.min_interval")

    def test_a_flat_axis_is_named(self):
        rows = self.table("--gpu", "h100", WALK, "--vary", "l2.ways=8,16", "--vary", "noc.latency=50,100")
        for row in rows:
            self.assertIn("l2.ways has no effect", row["warnings"])
            self.assertNotIn("noc.latency has no effect", row["warnings"])

    def test_tmem_keeps_the_tensor_rate_of_sm_120(self):
        plain, what_if = (
            self.gemm(
                "rtx5090",
                4096,
                4096,
                4096,
                "--type",
                "bf16",
                "--clock",
                2400,
                "--set",
                f"tcgen05.enabled={flag}",
            )
            for flag in ("false", "true")
        )
        self.assertIn("tcgen05", what_if["flags"])
        self.assertEqual(what_if["peak_tflops"], plain["peak_tflops"])

    def test_weights_that_stay_in_l2(self):
        warm, cold = (self.gemm("thor", 16, 2048, 4096, "--cache", mode) for mode in ("warm", "cold"))
        stated = re.search(r"stay in L2.* takes ([\d.]+) us", " ".join(warm["warnings"]))
        self.assertAlmostEqual(float(stated[1]) / cold["time_us"], 1, delta=0.1)
        self.assertNotIn("stay in L2", " ".join(cold["warnings"]))


if __name__ == "__main__":
    unittest.main()
