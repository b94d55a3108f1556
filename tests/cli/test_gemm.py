"""`gemm` and `gpus` as a user meets them. The times in fixtures/profiler.txt are made up."""

import json
import unittest

from trace_case import SOURCE, TraceCase

PRINTOUT = SOURCE / "tests/fixtures/profiler.txt"
ORIN = ["gemm", "--gpu", "orin-nano-super"]
SMALL = ["-m", 256, "-n", 256, "-k", 256]
SPARSE_KERNEL = "cutlass_tensorop_s8_i16864spgemm_s8_256x128_128x3_tn_align16"
SPARSE_LINE = (
    "--gemm_kind=spgemm --m=512 --n=512 --k=8192 --A=s8:row --B=s8:column --C=s8:row --E=u32:nk2 --accum=s32 "
    "--cta_m=256 --cta_n=128 --cta_k=128 --stages=3 --warps_m=4 --warps_n=2 "
    "--inst_m=16 --inst_n=8 --inst_k=64"
)


class Gemm(TraceCase):
    def result(self, *arguments):
        return json.loads(self.succeed(*arguments, "--json"))

    def test_profiler_flags_name_the_same_kernel_however_pasted(self):
        named = self.result(*ORIN, "-m", 512, "-n", 512, "-k", 8192, "--kernel", SPARSE_KERNEL)
        self.assertEqual(self.result(*ORIN, *SPARSE_LINE.split()), named)
        self.assertEqual(
            self.result(*ORIN, f"./cutlass_profiler {SPARSE_LINE} \\\n --output=report.csv"), named
        )
        self.assertEqual(named["kernels"][0]["name"], SPARSE_KERNEL)
        self.assertAlmostEqual(named["advertised_tflops"], 66.8, delta=0.1)
        self.assertAlmostEqual(named["time_us"] / 126.8, 1, delta=0.15)

    def test_old_int8_kernel_is_explained(self):
        kernel = "--kernels=cutlass_tensorop_s8_i8816gemm_s8_256x128_64x2_tn_align16"
        result = self.result(*ORIN, "--operation=gemm", "--m=8192", "--n=8192", "--k=8192", kernel, "--quick")
        self.assertAlmostEqual(result["time_us"] / 71640, 1, delta=0.15)
        self.assertTrue(result["sampled"])
        factors = {step["name"]: step["factor"] for step in result["steps"]}
        self.assertEqual((factors["sparsity"], round(factors["instruction"], 3)), (0.5, 0.5))

    def test_printed_flags_give_the_same_kernel(self):
        for gpu in ("a100", "h100", "b200", "rtx5090"):
            problem = ["gemm", "--gpu", gpu, "-m", 200, "-n", 384, "-k", 1024]
            chosen = self.result(*problem)
            self.assertEqual(self.result(*problem, *chosen["flags"].split())["cycles"], chosen["cycles"])

    def test_saved_trace_replays_alike(self):
        for gpu in ("a100", "h100", "b200", "rtx5090"):
            flags = ["--gpu", gpu, "--cache", "cold", "--clock", 1400]
            generated = self.result("gemm", *flags, *SMALL, "--split-k", 2, "-o", self.folder / "gemm.wst")
            replayed = self.result("run", *flags, self.folder / "gemm.wst")
            self.assertEqual(replayed["kernels"], generated["kernels"])

    def test_printout_in_any_form(self):
        whole = PRINTOUT.read_text()
        text, table = whole.split("CSV Results:")
        expected = self.result(*ORIN, "--from", PRINTOUT)
        self.assertEqual((len(expected["results"]), expected["measured_time_us"]), (1, 62.5))
        forms = [text, table, table.replace(",", ";").replace(".", ","), text.replace("\n", "\r\n> ")]
        for form in forms:
            (self.folder / "saved").write_text(form, encoding="utf-16")
            self.assertEqual(self.result(*ORIN, "--from", self.folder / "saved"), expected)
        (self.folder / "saved").write_text(table.replace("0.0625", "soon"))
        self.refuse(1, r"saved:4: the Runtime is 'soon'", *ORIN, "--from", self.folder / "saved")

    def test_what_is_not_generated_is_reported(self):
        for flags, warning in (
            (["--A=e4m3:row", "--B=f16:column"], "both A and B are simulated as f16"),
            (["--cluster", "2x1x2"], "along k"),
            (["--split_k_mode=serial", "--split_k_slices=2"], "Serial split-K"),
            (["--split-k", 4, "--set", "dram.capacity=1MiB", "-n", 512], "4 splits would not fit"),
        ):
            self.assertIn(warning, self.succeed("gemm", "--gpu", "h100", *SMALL, *flags))
        self.assertEqual(self.result("gemm", "--gpu", "h100", *SMALL, "--A=e4m3", "--B=e5m2")["warnings"], [])

    def test_what_would_mislead_is_said(self):
        decode = (*ORIN, "-m", 8, "-n", 512, "-k", 768)
        warm = self.result(*decode)
        self.assertEqual(warm["cold_time_us"], self.result(*decode, "--cache", "keep")["time_us"])
        self.assertIn("stay in L2", str(warm["warnings"]))
        named = self.result(*ORIN, "-m", 64, "-n", 64, "-k", 4096, "--tile", "64x64x32")
        self.assertRegex(str(named["warnings"]), "CUTLASS's defaults.*--split-k")

    def test_plain_lists_and_other_kernels(self):
        (self.folder / "shapes.csv").write_text("m,n,k\n64,64,64\n32,128,64\n")
        results = self.result(*ORIN, "--from", self.folder / "shapes.csv")["results"]
        self.assertEqual([each["problem"]["n"] for each in results], [64, 128])
        hopper = "cutlass3x_sm90_tensorop_gemm_f16_f16_f32_void_f16_128x128x64_1x1x1_0_tnt_align8"
        blackwell = "cutlass3x_sm100_tensorop_{}_f32_void_f32_128x128x32_1x1x1_0_tnt_align4_1sm"
        for name, message in (
            ("cutlass_tensorop_s1688gemm_128x128_16x3_tn_align4", "3xTF32"),
            (hopper + "_warpspecialized", "only the cooperative"),
            (hopper + "_cpasync_warpspecialized_pingpong", "with TMA"),
            (blackwell.format("gemm_e2m1_e2m1"), "only with block scales"),
        ):
            self.refuse(1, message, "gemm", "--gpu", "h100", *SMALL, "--kernel", name)
        self.succeed("gemm", "--gpu", "thor", *SMALL, "--kernel", blackwell.format("tf32gemm_f32_f32"))

    def test_tuning_ranks(self):
        result = self.result(*ORIN, *SMALL, "--tune")
        times = [candidate["time_us"] for candidate in result["candidates"]]
        self.assertEqual((len(times), times, times[0]), (8, sorted(times), result["time_us"]))

    def test_power_modes(self):
        full, saving = (
            self.result("gemm", "--gpu", "orin-agx", *SMALL, "--power-mode", mode) for mode in ("MAXN", "30w")
        )
        self.assertEqual((full["clock_mhz"], saving["clock_mhz"]), (1300, 612))
        self.assertEqual(saving["advertised_tflops"], full["advertised_tflops"])
        self.assertAlmostEqual(saving["peak_tflops"] / full["peak_tflops"], 612 / 1300 / 2)
        self.refuse(1, "no power mode '5W'.*15W=", *ORIN, *SMALL, "--power-mode", "5W")

    def test_bad_requests(self):
        self.refuse(2, "all three sizes", *ORIN, "-m", 64)
        self.refuse(2, "-m takes a whole number", *ORIN, *SMALL, "-m", "many")
        self.refuse(2, "--tile takes a shape", *ORIN, *SMALL, "--tile", "128")
        self.refuse(1, "k is 0", *ORIN, *SMALL, "-k", 0)
        self.refuse(1, "n is 99999999999", *ORIN, *SMALL, "-n", 99999999999)
        self.refuse(1, "not the full name", *ORIN, *SMALL, "--kernels=cutlass_tensorop_*gemm*")


class Gpus(TraceCase):
    def test_shown_config_loads_as_itself(self):
        path = self.folder / "thor.cfg"
        path.write_text(self.succeed("gpus", "show", "sm_110"))
        self.assertEqual(*(self.succeed("gpus", "show", gpu, "--json") for gpu in (path, "thor")))

    def test_comparison_has_only_differences(self):
        keys = [line.split()[0] for line in self.succeed("gpus", "compare", "h100", "h200").splitlines()]
        self.assertIn("l2.size", keys)
        self.assertNotIn("sm.count", keys)

    def test_reference_page_is_current(self):
        page = (SOURCE / "docs/config-keys.md").read_text()
        self.assertEqual(
            self.succeed("gpus", "keys"), page, "run: build/warpsim gpus keys > docs/config-keys.md"
        )


if __name__ == "__main__":
    unittest.main()
