"""Each mechanism has its known effect, and plug-ins work as built-in ones do."""

import csv
import io
import json
import subprocess
import unittest

from trace_case import SOURCE, TraceCase, warpsim

WALK = SOURCE / "docs/examples/walk.wsk"
OTHER_VERSION = "#undef WS_MECHANISM_VERSION\n#define WS_MECHANISM_VERSION 99\n"
PLUGIN = (SOURCE / "docs/examples/on_miss.c").read_text()
PAPERS = SOURCE / "validation/papers"
# One set of 8 lines.
TINY_L1 = ("l1.size=1024", "shared.carveouts=0", "shared.reserved=0", "l1.ways=8")
# Four lines are read in every round, and eight others once only.
HOT_AND_SCAN = """
for i < 100
  for j < 8
    LDG R1, [R1 + 128 * (j % 4)]
  end
  for j < 8
    LDG{hint} R1, [R1 + 1MiB + 128 * (8 * i + j)]
  end
end
"""


class MechanismCase(TraceCase):
    def kernel(self, workload, *settings, flags=()):
        sets = [word for setting in settings for word in ("--set", setting)]
        return self.run_json(workload, *sets, *flags)["kernels"][0]

    def table(self, *arguments):
        text = self.succeed("sweep", "--cache-dir", self.folder / "cache", "--format", "csv", *arguments)
        return list(csv.DictReader(io.StringIO(text)))


class Caches(MechanismCase):
    def test_prefetchers(self):
        plain = self.kernel(WALK)
        ahead = self.kernel(WALK, "l1.prefetcher=next-line", "next_line.lines=4")
        self.assertEqual(ahead["counters"]["l1_read_hits"], 4 * 199)
        self.assertLess(ahead["cycles"], plain["cycles"] / 3)
        strided = f"{WALK}:step=7"
        self.assertEqual(self.kernel(strided, "l1.prefetcher=next-line")["counters"]["l1_prefetch_hits"], 0)
        # The third read confirms the stride, and asks for the fifth.
        self.assertEqual(self.kernel(strided, "l1.prefetcher=stride")["counters"]["l1_read_hits"], 4 * 196)
        in_l2 = self.kernel(strided, "l2.prefetcher=stride", "l2.partitions=1")["counters"]
        self.assertEqual((in_l2["l1_read_hits"], in_l2["l2_read_sector_hits"]), (0, 4 * 196))

    def hits(self, *settings, hint=""):
        path = self.write("scan.wsk", HOT_AND_SCAN.format(hint=hint))
        return self.kernel(path, *TINY_L1, *settings)["counters"]["l1_read_hits"]

    def test_a_scan_need_not_flush_the_hot_lines(self):
        self.assertEqual(self.hits("l1.replacement=lru"), 4 * 100)
        for setting in ("l1.replacement=srrip", "l1.replacement=ship", "l1.bypass=no-reuse"):
            with self.subTest(setting):
                self.assertGreater(self.hits(setting, "no_reuse.tags=64"), 700)
        self.assertEqual(self.hits("l1.bypass=streaming", hint=".EF"), 8 * 100 - 4)
        self.assertEqual(self.hits("l1.bypass=reads"), 0)

    def test_writes_that_bypass_l2_reach_dram(self):
        path = self.write("fill.wsk", "ctas = 64\nwarps = 8\nSTG [4 * thread], R1\n")
        self.assertEqual(self.kernel(path)["dram_write_bytes"], 0)
        self.assertEqual(self.kernel(path, "l2.bypass=writes")["dram_write_bytes"], 4 * 64 * 256)


class Copies(MechanismCase):
    def test_tma_moves_rows_that_start_within_a_sector_slowly(self):
        def cycles(rows, start):
            copy = f"tma.load [128], [{start}], [0], 128, {rows}, 256"
            text = (
                f"shared = 64KiB\nmbarrier.init [0], 1\nmbarrier.arrive.expect_tx [0], {128 * rows}\n{copy}\n"
            )
            path = self.write("rows.wsk", text + "mbarrier.wait [0], 0\n")
            return self.kernel(path, "tma.unaligned_bytes=2")["cycles"]

        self.assertAlmostEqual((cycles(256, 16) - cycles(128, 16)) / 128, 128 / 2, delta=3)
        self.assertLess((cycles(256, 32) - cycles(128, 32)) / 128, 4)


class Schedulers(MechanismCase):
    SMALL = (
        "sm.count=2",
        "gpc.sizes=1",
        "gpc.singletons=0",
        "l1.size=32KiB",
        "shared.carveouts=0",
        "shared.reserved=0",
    )

    def test_fewer_warps_stop_thrashing(self):
        rows = f"{PAPERS}/rows.wsk:ctas=8"
        plain = self.kernel(rows, *self.SMALL, "sm.scheduler=gto")
        for settings in (["sm.scheduler=ccws"], ["launch.dispatcher=round-robin", "round_robin.cta_limit=1"]):
            with self.subTest(settings):
                held = self.kernel(rows, *self.SMALL, *settings)
                self.assertLess(held["l2_read_sectors"], plain["l2_read_sectors"] / 2)

    def test_ccws_holds_nothing_without_lost_locality(self):
        streaming = f"{PAPERS}/triad.wsk:ctas=64"
        ccws, gto = (self.kernel(streaming, *self.SMALL, f"sm.scheduler={name}") for name in ("ccws", "gto"))
        self.assertEqual((ccws["cycles"], ccws["counters"]["sm.scheduler.held_loads"]), (gto["cycles"], 0))


class Dies(MechanismCase):
    DIES = ("l2.partitions=8", "l2.remote_copies=false", "dram.page_size=64KiB")

    def test_hops(self):
        """From one of eight dies, a crossbar takes 7/8 hops on average, a 4x2 mesh more and a ring 2."""
        walk = f"{WALK}:n=2000:step=32"

        def hops(topology):
            slow, fast = (
                self.kernel(
                    walk,
                    *self.DIES,
                    f"noc.topology={topology}",
                    f"l2.fabric_latency={latency}",
                    "l2.clock_mhz=1980",
                    "dram.refresh_ns=0",
                )["cycles"]
                for latency in (1100, 100)
            )
            return (slow - fast) / 1000 / 2000

        self.assertAlmostEqual(hops("crossbar"), 7 / 8, delta=0.05)
        self.assertAlmostEqual(hops("ring"), 2, delta=0.1)
        self.assertAlmostEqual(hops("mesh"), 2, delta=0.1)

    def test_first_touch_needs_contiguous_ctas(self):
        triad = f"{PAPERS}/triad.wsk:ctas=1024"
        spread, scattered, local = (
            self.kernel(
                triad,
                *self.DIES,
                "sm.count=128",
                "gpc.sizes=16",
                f"dram.placement={placement}",
                f"launch.dispatcher={dispatcher}",
            )["l2_fabric_sectors"]
            for placement, dispatcher in (
                ("interleaved", "contiguous"),
                ("first-touch", "round-robin"),
                ("first-touch", "contiguous"),
            )
        )
        self.assertLess(10 * local, min(spread, scattered))


class Plugins(MechanismCase):
    def build(self, source=PLUGIN, name="mine.so"):
        command = [
            "cc",
            "-shared",
            "-fPIC",
            "-I",
            SOURCE,
            self.write("mine.c", source),
            "-o",
            self.folder / name,
        ]
        subprocess.run(command, check=True, timeout=120)
        return self.folder / name

    def test_run_and_gemm(self):
        flags = ("--plugin", self.build())
        counters = self.kernel(WALK, "l1.prefetcher=on-miss", flags=flags)["counters"]
        self.assertEqual((counters["l1.prefetcher.misses"], counters["l1_read_hits"]), (100, 400))
        gemm = self.succeed(
            "gemm",
            "--gpu",
            "h100",
            "-m",
            128,
            "-n",
            128,
            "-k",
            128,
            "--json",
            *flags,
            "--set",
            "l2.prefetcher=on-miss",
        )
        self.assertGreater(json.loads(gemm)["kernels"][0]["counters"]["l2.prefetcher.misses"], 0)
        self.assertIn("distance = 1;", self.succeed("gpus", "show", "h100", *flags))
        self.refuse(1, "choose one of", "run", "--gpu", "h100", WALK, "--set", "l1.prefetcher=on-miss")

    def test_the_sweep_cache_knows_the_contents(self):
        text = f'gpus = "h100"; workloads = "{WALK}:step=2"; set = "l1.prefetcher=on-miss";'
        text += 'vary = "on_miss.distance=1,2"; counters = "l1.prefetcher.misses"; plugins = "mine.so";'
        grid = self.write("grid.cfg", text)
        self.build()
        self.assertEqual([row["l1.prefetcher.misses"] for row in self.table(grid)], ["200", "100"])
        self.assertIn("2 from the cache", warpsim("sweep", "--cache-dir", self.folder / "cache", grid).stderr)
        self.build(PLUGIN.replace("128 *", "256 *"))
        self.assertEqual([row["l1.prefetcher.misses"] for row in self.table(grid)], ["100", "100"])

    def test_bad_plugins(self):
        for message, path in {
            "cannot read it": self.folder / "missing.so",
            "cc -shared": self.write("text.so", "not a shared object"),
            "has no WS_MECHANISM": self.build("int nothing;", "empty.so"),
            "l2.size exists already": self.build(PLUGIN.replace("on_miss.distance", "l2.size"), "clash.so"),
            "version 99 of the interface": self.build(
                PLUGIN.replace("static unsigned", OTHER_VERSION + "static unsigned"), "old.so"
            ),
            "cut short": self.write("half.so", self.build().read_bytes()[:5000]),
            "within its range": self.build(PLUGIN.replace("1, 1, 4096", "0, 1, 4096"), "range.so"),
            "functions that its kind requires": self.build(
                PLUGIN.replace("&(const WsPrefetcherOps){hear}", "0"), "bare.so"
            ),
        }.items():
            with self.subTest(message):
                self.refuse(1, f"{path.name}: .*{message}", "run", "--gpu", "h100", WALK, "--plugin", path)

    def test_a_plugin_refuses_its_keys(self):
        check = 'static const char *check(const double *k) { return k[0] == 3 ? "not three" : 0; }\nWS_MECH'
        plugin = self.build(PLUGIN.replace("WS_MECH", check).replace(".keys =", ".check = check, .keys ="))
        flags = ["--plugin", plugin, "--set", "l1.prefetcher=on-miss", "--set", "on_miss.distance=3"]
        for command in (["run"], ["sweep", "--no-cache", "-o", self.folder / "table.csv"]):
            self.refuse(1, "on-miss.*not three", *command, "--gpu", "toy", WALK, *flags)

    def test_no_output_replaces_a_plugin(self):
        plugin = self.build()
        before = plugin.read_bytes()
        gemm = ["gemm", "-m", 64, "-n", 64, "-k", 64]
        for command in (
            ["run", WALK, "--html"],
            ["run", WALK, "--results"],
            [*gemm, "-o"],
            ["sweep", WALK, "-o"],
        ):
            self.refuse(2, "mine.so", *command, plugin, "--gpu", "h100", "--plugin", plugin)
        self.assertEqual(plugin.read_bytes(), before)


if __name__ == "__main__":
    unittest.main()
