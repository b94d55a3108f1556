"""Faults that users have reported of Accel-Sim, and what warpsim does with the same input."""

import unittest

from trace_case import CLUSTER, EXIT, SAMPLE, TraceCase, block, header

HMMA = "1 R12 HMMA.16816.F32 3 R8 R16 R12 0"


class UserReports(TraceCase):
    def trace(self, code, arch=90):
        return self.write("kernel-1.traceg", header(arch=arch) + block([*code, EXIT]))

    def test_an_unknown_opcode_is_timed_and_counted(self):
        known = self.run_json(self.trace(["1 R0 F2FP.PACK_AB 2 R1 R0 0"] * 3, arch=86))
        unknown = self.run_json(self.trace(["1 R0 F2FPX.PACK_AB 2 R1 R0 0"] * 3, arch=86))
        self.assertNotRegex(str(known["warnings"]), "Unknown")
        self.assertRegex(str(unknown["warnings"]), r"Unknown opcode F2FPX \(3 warp instructions\)")
        self.assertEqual(unknown["cycles"], known["cycles"])

    def test_there_is_one_address_step_fewer_than_lanes(self):
        load = "1 R0 LDG.E 1 R2 4 2 0x1000"
        result = self.run_json(self.trace([load + " 32" * 31]))
        self.assertEqual(result["kernels"][0]["counters"]["l1_read_sectors"], 32)
        self.refuse(
            1, "traceg:12: .*LDG.E .32 active lanes. are cut short", "info", self.trace([load + " 32" * 30])
        )

    def test_a_copy_between_kernels_keeps_its_place(self):
        for number, address in enumerate((0x10000, 0x20000), 1):
            self.write(
                f"kernel-{number}.traceg", header() + block([f"1 R0 LDG.E 1 R2 4 1 {address:#x} 4", EXIT])
            )
        kernels = self.write("kernelslist.g", "kernel-1.traceg\nMemcpyHtoD,0x10000,131072\nkernel-2.traceg\n")
        hits = [kernel["l2_read_sector_hits"] for kernel in self.run_json(kernels, gpu="v100")["kernels"]]
        self.assertEqual(hits, [0, 4])

    def test_newer_code_runs_on_an_older_gpu_that_has_its_units(self):
        self.assertEqual(
            self.run_json(self.trace(["1 R0 FADD 1 R0 0"], arch=80), gpu="v100")["warp_instructions"], 2
        )
        trace = self.trace(["1 R12 IMMA.16832.S8.S8 3 R8 R16 R12 0"], arch=80)
        self.refuse(1, "sm_80.*mma.s8_rate", "run", "--gpu", "v100", trace)

    def test_blackwell_code_runs(self):
        result = self.run_json(self.trace([HMMA], arch=120), gpu="rtx5090")
        self.assertEqual(result["kernels"][0]["counters"]["tensor_fmas"], 16 * 8 * 16)

    def test_any_count_of_channels_shares_the_load(self):
        kernel = self.write(
            "copy.wsk",
            "ctas = 512\nwarps = 8\nunroll i < 4\nLDG.128 R{4 * i}, [16 * (thread + i * threads)]\nend",
        )
        for channels, banks in ((144, 16), (80, 12), (6, 7)):
            settings = [f"dram.channels={channels}", f"dram.banks={banks}", "dram.clock_mhz=100"]
            result = self.run_json(kernel, *(f"--set={setting}" for setting in settings))
            self.assertGreater(result["kernels"][0]["utilisation"]["dram"], 0.75, channels)
        self.refuse(1, "dram.channels is 7", "run", "--gpu", "h100", "--set=dram.channels=7", kernel)

    def test_tensor_cores_that_are_off_stay_off(self):
        self.refuse(1, "tensor core.*mma.enabled", "run", "--gpu", "h100", "--set=mma.enabled=false", SAMPLE)

    def test_a_warp_that_ends_in_exit_drains(self):
        trace = self.trace(["1 R0 LDG.E 1 R2 4 1 0x1000 4"])
        slow, quick = (self.run_json(trace, f"--set=dram.latency_ns={ns}") for ns in (5000, 500))
        self.assertEqual(slow["warp_instructions"], 2)
        self.assertGreater(slow["cycles"], quick["cycles"] + 4500)

    def test_a_deadlock_lists_each_blocked_warp(self):
        trace = self.write("kernel-1.traceg", CLUSTER.read_text().replace("1 00000018", "1 00000020"))
        self.refuse(1, "(?s)deadlock(.*warp 0 at 0x00[0-9a-f]0.*mbarrier){2}", "run", "--gpu", "h100", trace)

    def test_the_last_register_of_a_fragment_is_awaited(self):
        def cycles(product, register):
            use = [f"1 R{register} LDG.E 1 R2 4 1 0x1000 4", product, *["1 R60 FADD 1 R60 0"] * 50]
            return self.run_json(self.trace(use))["cycles"]

        # A is R8 to R11, B is R16 and R17, and the accumulators are R12 to R15.
        for last in (11, 15, 17):
            self.assertGreater(cycles(HMMA, last), cycles(HMMA, 18) + 100)


if __name__ == "__main__":
    unittest.main()
