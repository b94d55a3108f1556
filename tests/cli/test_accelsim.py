"""The importer, the statistics, and the command line of accel-sim.out."""

import json
import re
import unittest

from trace_case import CLUSTER, EXIT, SAMPLE, SOURCE, TraceCase, block, header, warpsim

CONFIGS = [SOURCE / "tests/fixtures/accelsim" / name for name in ("gpgpusim.config", "trace.config")]
KERNEL = SOURCE / "docs/labs/stride.wsk"


def statistic(log, name, unit=""):
    return [
        float(value)
        for value in re.findall(rf"^{re.escape(name)} *= *([\d.]+){re.escape(unit)}$", log, re.MULTILINE)
    ]


class Import(TraceCase):
    def imported(self, *files):
        self.succeed("import", *files, "-o", self.folder / "gpu.cfg")
        shown = self.succeed("gpus", "show", self.folder / "gpu.cfg")
        return {
            f"{group}.{key}": value.strip('"')
            for group, body in re.findall(r"^(\w+) = \{\n(.*?)^\};", shown, re.MULTILINE | re.DOTALL)
            for key, value in re.findall(r"^ +(\w+) = (.*?);", body, re.MULTILINE)
        }

    def written(self, text):
        (self.folder / "extra.config").write_text(text)
        return self.folder / "extra.config"

    def test_values_worked_out_by_hand(self):
        gpu = self.imported(*CONFIGS)
        numbers = {
            "gpu.arch": 89,
            "sm.count": 3 * 2,
            "sm.max_warps": 1280 / 32,
            "sm.alu_lanes": 2 * 32 / 2,
            "sm.fp64_lanes": 32 / 16,
            "sm.scheduler_group": 3,
            "launch.cold_ns": 2500 / 1.25,
            "l1.misses": 200,
            "l2.slices": 5 * 2,
            "l2.clock_mhz": 1000,
            "l2.latency": (200 - 2 * 50) / 1.25,
            "dram.channel_bits": 2 * 2 * 8,
            "dram.row_cycle_ns": 90 / 2,
            "dram.latency_ns": 125 / 1.25 + 40 / 2,
        }
        self.assertEqual({key: float(gpu[key]) for key in numbers}, numbers)
        texts = {
            "l2.size": "640KiB",
            "l1.size": "160KiB",
            "l1.replacement": "fifo",
            "gpu.validation": "unvalidated",
        }
        self.assertEqual({key: gpu[key] for key in texts}, texts)

    def test_lists_what_it_could_not_map(self):
        done = warpsim("import", *CONFIGS, self.written("-gpgpu_scheduler warp_limiting:2:2"))
        names = re.findall(r"^  -(\S+)", done.stderr, re.MULTILINE)
        self.assertEqual(
            names, ["gpgpu_scheduler", "gpgpu_operand_collector_num_units_gen", "specialized_unit_2"]
        )
        self.assertRegex(done.stdout, r"(?s)Not mapped.*specialized_unit_2.*Ignored.*gpgpu_ptx_sim_mode")

    def test_last_setting_wins_and_older_forms_work(self):
        older = "-gpgpu_n_clusters 7 -gpgpu_cache:dl2 32:128:16,F:B:m:L\n"
        older += "-gpgpu_adaptive_cache_config 0 -gpgpu_shmem_size 49152"
        gpu = self.imported(*CONFIGS, self.written(older))
        found = [gpu[key] for key in ("sm.count", "l2.ways", "l2.replacement", "l1.size")]
        self.assertEqual(found, ["14", "16", "fifo", "64KiB"])

    def test_bad_files(self):
        for text, message in [
            ("\n-gpgpu_n_mem many", r"extra.config:2: -gpgpu_n_mem is 'many'"),
            ("-gpgpu_clock_domains 1000:1000", r":1: .*a field is missing"),
            ("-gpgpu_n_clusters 0", r":1: from -gpgpu_n_clusters: sm.count is '0'"),
            ("-a 1\ngpgpu_n_mem 4", r":2: expected -name value"),
            ('-a "1\n', r":1: the quote .* never closed"),
            ("# nothing", "no option describes a GPU"),
        ]:
            self.refuse(1, message, "import", self.written(text), "-o", self.folder / "gpu.cfg")
        self.assertFalse((self.folder / "gpu.cfg").exists())


class OtherPeoplesFiles(TraceCase):
    def imported(self, text):
        done = warpsim("import", *CONFIGS, self.write("extra.config", text), "-o", self.folder / "gpu.cfg")
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.folder / "gpu.cfg", done.stderr

    def test_the_simple_dram_reaches_its_rate(self):
        options = "-gpgpu_simple_dram_model 1 -gpgpu_dram_burst_length 4 -gpgpu_n_mem 2"
        gpu, _ = self.imported(
            options + " -gpgpu_kernel_launch_latency 0 -gpgpu_clock_domains 1250:1250:1250:500"
        )
        kernel = self.write("read.wsk", "ctas = 512\nwarps = 8\nLDG.128 R4, [16 * thread]\nFADD R1, R4, R4\n")
        seconds = self.run_json(kernel, "--cache", "cold", gpu=gpu)["time_us"] / 1e6
        self.assertAlmostEqual(512 * 256 * 16 / seconds / (2 * 16 * 500e6), 1, delta=0.05)

    def test_older_gpus(self):
        gpu, said = self.imported("-gpgpu_compute_capability_major 2 -gpgpu_compute_capability_minor 0")
        self.assertIn("2.0 is older", said)
        self.assertEqual(self.run_json(KERNEL, gpu=gpu)["config"]["gpu.arch"], 70)
        gpu, _ = self.imported("-gpgpu_compute_capability_major 7 -gpgpu_compute_capability_minor 5")
        config = self.run_json(KERNEL, gpu=gpu)["config"]
        self.assertEqual(config["mma.s8_rate"], 2 * config["mma.f16_rate"])

    def test_a_flag_without_effect_is_refused(self):
        for flag in ("-gpgpu_perfect_mem", "-gpgpu_gmem_skip_L1D"):
            self.refuse(1, "no counterpart", "-config", CONFIGS[0], "-trace", SAMPLE, flag, 1)

    def test_kernels_before_a_cut_have_results(self):
        whole = header() + block(["1 R1 FADD 2 R2 R3 0", EXIT])
        self.write("kernel-1.traceg", whole)
        self.write("kernel-2.traceg", whole[: whole.index("FADD") - 8])
        self.write("kernelslist.g", "kernel-1.traceg\nkernel-2.traceg\n")
        for threads in (1, 2):
            done = warpsim("run", "--gpu", "h100", "--json", "--threads", threads, self.folder)
            self.assertEqual((done.returncode, len(json.loads(done.stdout)["kernels"])), (1, 1))
            self.assertRegex(done.stderr, "kernel-2.traceg: .*cut short")

    def test_null_addresses_are_reported(self):
        for address in (0, 0x1000):
            trace = self.write("k.traceg", header() + block([f"1 R2 LDG.E 1 R4 4 1 {address:#x} 0", EXIT]))
            self.assertEqual("address 0" in str(self.run_json(trace)["warnings"]), address == 0)

    def test_phases_of_mbarriers(self):
        text, wait = CLUSTER.read_text(), "0x400 0 0 0 Val 1 00000000 1 "
        self.assertIn(wait + "00000000", text)
        cycles = self.run_json(CLUSTER)["cycles"]
        for init, phase in (("7", "00000005"), ("f", "80000000")):
            changed = text.replace("7ffff8", init + "ffff8").replace(wait + "00000000", wait + phase)
            changed = changed.replace(
                "0x1000400 0 0 0 Val 1 00000000 1 00000000", "0x1000" + wait[2:] + phase
            )
            self.assertEqual(self.run_json(self.write("k.traceg", changed))["cycles"], cycles)


class Statistics(TraceCase):
    def test_whole_sectors_hit(self):
        kernel = self.write("fill.wsk", "ctas = 8\nwarps = 8\nSTG [4 * thread], R1\n")
        log = self.succeed("run", "--gpu", "h100", kernel, "--accelsim-stats")
        for name, value in {
            "\tL2_cache_stats_breakdown[GLOBAL_ACC_W][HIT]": 256,
            "\tL1D_total_cache_accesses": 256,
            "L2_total_cache_misses": 0,
            "kernel_stream_id": 0,
        }.items():
            self.assertEqual(statistic(log, name), [value], name)

    def test_counts_worked_out_by_hand(self):
        log = self.succeed("run", "--gpu", "toy", KERNEL, "--accelsim-stats")
        cycles = json.loads(self.succeed("run", "--gpu", "toy", KERNEL, "--json"))["cycles"]
        for name, value in {
            "gpu_tot_sim_cycle": cycles,
            "gpgpu_n_tot_w_icount": 128 * 32,
            "gpu_tot_sim_insn": 128 * 32 * 32,
            "total dram reads": 8192,
            "\tL2_cache_stats_breakdown[GLOBAL_ACC_R][TOTAL_ACCESS]": 8192,
            "\tTotal_core_cache_stats_breakdown[GLOBAL_ACC_R][HIT]": 0,
        }.items():
            self.assertEqual(statistic(log, name), [value], name)
        self.assertAlmostEqual(statistic(log, "L2_BW", " GB/Sec")[0], 8192 * 32 / cycles, places=3)
        self.assertRegex(log, r"\AAccel-Sim.*\[build warpsim-.*\]\nGPGPU-Sim.*\[build ")
        self.assertRegex(log, r"(?m)^gpgpu_simulation_time = .*\(\d+ sec\)$")
        self.assertTrue(log.endswith("GPGPU-Sim: *** exit detected ***\n"))
        self.assertNotRegex(log, "(?i)failed|assertion|aborted|deadlock")

    def test_totals_run_on(self):
        self.write_list(["first", "second"])
        log = self.succeed("run", "--gpu", "h100", self.folder, "--accelsim-stats")
        self.assertEqual(re.findall(r"(?m)^kernel_name = (.*)", log), ["first", "second"])
        own = statistic(log, "gpu_sim_insn")
        self.assertEqual(statistic(log, "gpu_tot_sim_insn"), [own[0], sum(own)])

    def test_its_command_line_equals_import_and_run(self):
        self.succeed("import", *CONFIGS, "-o", self.folder / "gpu.cfg")
        expected = self.succeed(
            "run", "--gpu", self.folder / "gpu.cfg", "--set", "sm.count=2", SAMPLE, "--accelsim-stats"
        )
        configs = ["-config", CONFIGS[0], "-config", CONFIGS[1]]
        log = self.succeed(*configs, "-trace", SAMPLE / "kernelslist.g", "-gpgpu_n_clusters", "1")
        self.assertEqual(*(statistic(text, "gpu_tot_sim_cycle")[0] for text in (log, expected)))
        self.refuse(2, "pairs of -name value", *configs, "-trace")


if __name__ == "__main__":
    unittest.main()
