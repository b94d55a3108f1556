"""The explanation of any kernel, on kernels whose answers can be worked out on paper."""

import json
import re
import unittest

import trace_case
from trace_case import SOURCE

LABS = SOURCE / "docs/labs"
GEMM = ("gemm", "--gpu", "b200", "--set", "sm.count=4", "-m", 512, "-n", 512, "-k", 512, "--exact", "--json")
STRAGGLER = """warps = 4
repeat 10
  if warp == 2
    NANOSLEEP 1000
  end
  BAR.SYNC 3
end
"""
PIPELINE = """warps = 2
shared = 8KiB
if warp == 0
  mbarrier.init [0], 1
  mbarrier.init [8], 1
end
BAR.SYNC 0
for i < 50
  if warp == 0
    mbarrier.wait [8], (i + 1) % 2
    mbarrier.arrive.expect_tx [0], 4096
    tma.load [1024], [4096 * i], [0], 4096
  else
    mbarrier.wait [0], i % 2
    repeat 20
      HMMA.16816.F32 R8, R0, R4, R8
    end
    mbarrier.arrive [8]
  end
end
"""


class Explanations(trace_case.TraceCase):
    def kernel(self, *arguments, gpu="toy"):
        (kernel,) = self.run_json(*arguments, gpu=gpu)["kernels"]
        return kernel

    def gains(self, *arguments):
        return {lift["limit"]: lift["speedup"] for lift in self.kernel(*arguments, "--explain")["lifts"]}

    def test_a_multiply_add_is_two_operations_and_an_addition_one(self):
        for line, pipe, flops in (
            ("FFMA R1, R2, R3, R1", "fp32", 2),
            ("FADD R1, R1, R2", "fp32", 1),
            ("DFMA R2, R4, R6, R2", "fp64", 2),
            ("HFMA2 R1, R2, R3, R1", "fp16", 4),
        ):
            kernel = self.kernel(self.write("k.wsk", f"warps = 8\nctas = 4\nrepeat 100\n{line}\nend\n"))
            roofline = kernel["roofline"]
            self.assertEqual((roofline["pipe"], roofline["flops"]), (pipe, flops * 100 * 32 * 32))
            self.assertAlmostEqual(
                roofline["flops_per_second"] * kernel["time_us"] / 1e6 / roofline["flops"], 1, 4
            )
            if pipe == "fp32":  # 4 SMs of 32 lanes at 1 GHz
                self.assertAlmostEqual(roofline["peak_flops_per_second"] / 1e9, flops * 128, 2)

    def test_a_sliver_of_a_wave_is_named(self):
        arguments = (f"{LABS}/waves.wsk:ctas=251:work=100", "--set", "sm.count=250")
        kernel = self.kernel(*arguments)
        self.assertEqual((kernel["waves"]["ctas_at_once"], kernel["waves"]["ctas_in_last"]), (250, 1))
        self.assertRegex(kernel["explanation"][0], r"limited by its tail: it runs 1\.004 waves")
        self.assertRegex(self.succeed("run", "--gpu", "toy", *arguments), r"Waves +1\.004 waves: 251 CTAs")

    def test_whole_waves_gain_what_the_tail_wastes(self):
        self.assertAlmostEqual(self.gains(f"{LABS}/waves.wsk:ctas=5")["tail"], 2 / 1.25, delta=0.05)
        self.assertNotIn("tail", self.gains(f"{LABS}/waves.wsk:ctas=8"))

    def test_a_kernel_on_one_sm_of_four_is_told_to_spread(self):
        explanation = self.kernel(f"{LABS}/waves.wsk:ctas=1", "--explain")["explanation"]
        self.assertIn("work for 1 of its 4 SMs", explanation[0])
        self.assertRegex(explanation[-1], r"Launch more CTAs.*up to (3\.9|4\.0) times")

    def test_the_gain_without_conflicts_is_that_of_swizzling(self):
        plain, swizzled = (
            self.kernel(f"{LABS}/banks.wsk:swizzle={swizzle}", "--explain") for swizzle in (0, 1)
        )
        self.assertEqual(plain["lifts"][0]["limit"], "bank_conflicts")
        self.assertAlmostEqual(plain["lifts"][0]["speedup"], plain["cycles"] / swizzled["cycles"], 3)
        self.assertRegex(plain["explanation"][-1], "^What would help most: Swizzle")
        self.assertNotIn("bank_conflicts", [lift["limit"] for lift in swizzled["lifts"]])

    def test_half_the_shared_loads_take_half_the_time(self):
        loads = "".join(f"LDS.128 R{4 * i}, [16 * lane]\n" for i in range(1, 5))
        gains = self.gains(self.write("k.wsk", f"warps = 8\nshared = 1KiB\nrepeat 100\n{loads}end\n"))
        self.assertAlmostEqual(gains["shared_loads"], 2, delta=0.05)

    def test_a_load_shows_at_the_line_that_uses_it(self):
        path = self.write("k.wsk", "for i < 20\n  LDG R1, [128 * i]\n  FADD R2, R2, R1\nend\n")
        kernel = self.kernel(path, "--explain")
        worst = kernel["worst_lines"][0]
        self.assertEqual((worst["place"], worst["stall"]), (f"{path}:3", "long_scoreboard"))
        self.assertGreater(worst["share"], 0.9)
        self.assertEqual(kernel["lifts"][0]["limit"], "latency")

    def test_the_last_warp_at_a_barrier_is_named(self):
        path = self.write("k.wsk", STRAGGLER)
        wait = self.kernel(path, "--explain")["roles"][0]["waits"][0]
        self.assertEqual((wait["barrier"], wait["for"], wait["place"]), ("barrier 3", "warp 2", f"{path}:6"))
        self.assertAlmostEqual(wait["share"], 3 / 4, delta=0.04)

    def test_a_producer_and_a_consumer_wait_for_each_other(self):
        roles = self.kernel(self.write("k.wsk", PIPELINE), "--explain", gpu="h100")["roles"]
        self.assertEqual(
            [(role["name"], role["waits"][0]["barrier"], role["waits"][0]["for"]) for role in roles],
            [("warp 0 (loads)", "mbarrier 0x8", "warp 1"), ("warp 1 (MMAs)", "mbarrier 0x0", "TMA loads")],
        )
        for role in roles:
            self.assertAlmostEqual(
                sum(role["stalls"].values()) + sum(wait["share"] for wait in role["waits"]), 1, 3
            )

    def test_a_gemm_is_explained_alike_on_any_number_of_threads(self):
        plain, one, three = (
            json.loads(self.succeed(*GEMM, *more))
            for more in ((), ("--explain",), ("--explain", "--threads", 3))
        )
        self.assertEqual(one, three)
        self.assertEqual(one["cycles"], plain["cycles"])
        causes = {wait["for"] for role in one["kernels"][0]["roles"] for wait in role["waits"]}
        self.assertIn("TMA loads", causes)
        self.assertTrue(any(cause.startswith("the MMAs of warp") for cause in causes), causes)
        self.assertNotIn("detail", one["kernels"][0])

    def test_a_sampled_gain_has_its_error_and_is_near_the_exact_one(self):
        path = self.write(
            "k.wsk",
            "ctas = 6000\nwarps = 8\nshared = 32KiB\nrepeat 40\nLDS R1, [128 * lane]\nFADD R2, R2, R1\nend\n",
        )
        sampled, exact = (
            self.kernel(path, "--explain", mode)["lifts"][0] for mode in ("--sample", "--exact")
        )
        self.assertEqual(["sampling_error_pct" in lift for lift in (sampled, exact)], [True, False])
        self.assertAlmostEqual(sampled["speedup"] / exact["speedup"], 1, delta=0.03)

    def test_each_long_kernel_is_lifted_once(self):
        self.write_list(["a", "a", "a", "a", "a", "b"])
        kernels = self.run_json(self.folder, "--explain")["kernels"]
        self.assertEqual([kernel["name"] for kernel in kernels if "lifts" in kernel], ["a", "b"])
        self.assertTrue(all(kernel["explanation"][0].startswith("Verdict: It ") for kernel in kernels))

    def test_generated_branches_lead_somewhere(self):
        rows = json.loads(self.succeed(*GEMM, "--detail"))["kernels"][0]["detail"]["instructions"]
        jumps = [
            (row["pc"], int(found[1], 16))
            for row in rows
            if (found := re.search(r"BRA 0x(\w+)", row["text"]))
        ]
        self.assertTrue(all(0 < target <= rows[-1]["pc"] + 16 for _, target in jumps))
        loops = ["".join(row["text"] for row in rows if target <= row["pc"] < pc) for pc, target in jumps]
        self.assertTrue(any("UTCHMMA" in loop for loop in loops))

    def test_a_trace_outlives_its_source(self):
        source, trace = self.write("k.wsk", STRAGGLER), self.folder / "k.wst"
        self.succeed("convert", source, "-o", trace)
        self.assertEqual(
            self.kernel(trace, "--detail")["detail"]["sources"][str(source)]["6"], "  BAR.SYNC 3"
        )
        source.unlink()
        self.assertEqual(self.kernel(trace, "--detail")["detail"]["sources"], {})


if __name__ == "__main__":
    unittest.main()
