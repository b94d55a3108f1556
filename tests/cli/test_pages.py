"""Pages in a real browser. With WS_SCREENSHOTS=FOLDER, a picture of each is left there."""

import json
import os
import re
import tempfile
import unittest
from pathlib import Path

import browser
import trace_case
from trace_case import CLUSTER, SOURCE

GEMM = ("gemm", "--gpu", "b200", "--set", "sm.count=4", "-m", 512, "-n", 512, "-k", 512, "--exact")
MARKUP = "</script><img/src=x/onerror=document.body.remove()>"
CANVAS = "document.querySelector('canvas')"
# The texts that reach beyond their picture.
CUT_LABELS = """[...document.querySelectorAll('svg text')].filter((text) => {
  const own = text.getBoundingClientRect(), all = text.ownerSVGElement.getBoundingClientRect();
  return own.left < all.left - 1 || own.right > all.right + 1
    || own.top < all.top - 1 || own.bottom > all.bottom + 1;
}).map((text) => text.textContent)"""
TABLE = """workload,gpu,sm.count,dram.channels,l2.size,cycles,time_us,area_mm2
small,toy,2,8,1048576,1,4,10
small,toy,4,16,1048576,1,2,20
small,toy,2,8,2097152,1,5,15
small,toy,4,16,2097152,1,1,30
large,toy,2,8,1048576,1,400,10
large,toy,4,16,1048576,1,100,20
large,toy,2,8,2097152,1,300,15
large,toy,4,16,2097152,1,200,30
"""


def section(title):
    return (
        f"[...document.querySelectorAll('section')].find((s) => s.firstChild.innerText.startsWith({title!r}))"
    )


@unittest.skipUnless(browser.PROGRAM, "chromium is not installed")
class Pages(trace_case.TraceCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        cls.browser = browser.Browser(folder)
        cls.addClassCleanup(cls.browser.close)
        cls.gemm = folder / "gemm.html"
        trace_case.warpsim(*GEMM, "--html", cls.gemm).check_returncode()

    def open(self, page, fragment="", **screen):
        """Returns the page's text, having checked what holds of every page."""
        self.browser.open(page.as_uri() + fragment, **screen)
        drawn = self.ask("document.querySelector('main').innerHTML")
        self.assertNotRegex(drawn, r'id="failure"|NaN|undefined|Infinity|<img')
        self.assertEqual(self.ask(CUT_LABELS), [])
        self.assertLessEqual(self.ask("document.documentElement.scrollWidth"), screen.get("width", 1240))
        if folder := os.environ.get("WS_SCREENSHOTS"):
            (Path(folder) / f"{self._testMethodName}.png").write_bytes(self.browser.screenshot())
        return self.ask("document.body.innerText")

    def ask(self, expression):
        return self.browser.ask(expression)

    def report(self, *contents):
        names = [
            self.write(f"{i}.saved", each if isinstance(each, str) else json.dumps(each))
            for i, each in enumerate(contents)
        ]
        self.succeed("report", *names, "-o", self.folder / "p.html")
        return self.folder / "p.html"

    def rows(self, title):
        return self.ask(
            f"[...{section(title)}.querySelectorAll('tbody tr')]"
            ".map((row) => [...row.cells].map((cell) => cell.innerText))"
        )

    def cycles(self):
        start, end = map(int, self.ask(f"{CANVAS}.dataset.cycles").split(":"))
        return start, end - start

    def saved_texts(self, *titles):
        """Saves pictures, and opens each alone."""
        files = [self.browser.download(f"{section(title)}.querySelector('.save')") for title in titles]
        for file in files:
            self.browser.open(file.as_uri())
            self.assertEqual(self.ask(CUT_LABELS), [])
            self.assertEqual(
                self.ask("getComputedStyle(document.querySelector('text:last-child')).fontFamily")[:9],
                "Helvetica",
            )
            yield self.ask("[...document.querySelectorAll('text')].map((text) => text.textContent).join(' ')")

    def test_a_gemm_on_a_dark_phone(self):
        self.assertNotRegex(self.gemm.read_text(), r"(src|href)=|https?://(?!www.w3.org/2000/svg)")
        text = self.open(self.gemm, width=390, dark=True)
        for part in (
            "of the peak",
            "Timeline",
            "Who waits for whom",
            "One limit lifted",
            "Roofline",
            "over time",
            "UTCHMMA",
        ):
            self.assertIn(part, text)
        reds = r"""[getComputedStyle(document.body).backgroundColor,
            getComputedStyle(document.querySelector('svg text')).fill].map((c) => +c.match(/\d+/))"""
        page, ink = self.ask(reds)
        self.assertGreater(ink, page + 128)
        self.ask("document.getElementById('theme').click()")
        page, ink = self.ask(reds)
        self.assertGreater(page, ink + 128)
        self.assertEqual(self.ask("document.querySelector('.verdict').nextSibling.className"), "warnings")
        self.assertEqual(
            self.ask(
                "[...document.querySelectorAll('svg')]"
                ".filter((s) => Math.abs(s.clientWidth - s.viewBox.baseVal.width) > 1).length"
            ),
            0,
        )

    def test_the_timeline_follows_keys_and_trackpads_and_a_link_keeps_it(self):
        self.open(self.gemm)
        whole = self.cycles()[1]
        for _ in range(5):
            self.browser.mouse("mouseWheel", CANVAS, deltaX=0, deltaY=-4)
        self.assertTrue(0.9 < self.cycles()[1] / whole < 1, "a touch of a trackpad zooms a little")
        self.ask(f"{CANVAS}.focus()")
        for key in ("Home", "+", "+"):
            self.browser.press(key)
        start, length = self.cycles()
        self.assertAlmostEqual(4 * length, whole, delta=6)
        self.browser.press("ArrowRight")
        moved = self.cycles()
        self.assertAlmostEqual(moved[0] - start, length / 10, delta=2)
        self.browser.open(self.browser.address_with(f"cycles={moved[0]}"))
        self.assertEqual(self.cycles(), moved)

    def test_saved_pictures_stand_alone(self):
        self.open(self.gemm, width=390, dark=True)
        wanted = {
            "Timeline": "time (cycles).*issue",
            "Roofline": "FLOP/byte.*DRAM: ",
            "Utilisation over": "time busy (%).*tensor cores",
            "Stall": "time (%)",
        }
        for pattern, text in zip(wanted.values(), self.saved_texts(*wanted), strict=True):
            self.assertRegex(
                text, re.sub("[()]", r"\\\g<0>", pattern) + ".*on b200 at .* MHz.*cache mode warm.*sm.count 4"
            )

    def test_the_worst_line_and_instruction_are_marked(self):
        kernel = self.write(
            "k.wsk",
            "unroll i < 400\n  IADD3 R3, R3, 1, RZ\nend\n"
            "repeat 50\n  LDG.STRONG.GPU R1, [0]\n  FADD R2, R2, R1 # <b>\nend\n",
        )
        self.succeed("run", "--gpu", "toy", kernel, "--html", self.folder / "p.html")
        self.assertIn("The worst is FADD R2, R2, R1", self.open(self.folder / "p.html"))
        line, instruction = self.ask("[...document.querySelectorAll('.marked')].map((row) => row.innerText)")
        self.assertRegex(line, r"k.wsk:6\s+\d+%\s+FADD R2, R2, R1 # <b>")
        self.assertRegex(instruction, r"FADD R2, R2, R1\s+k.wsk:6")

    def test_the_hierarchy_shows_the_unit_of_the_verdict(self):
        kernel = self.write(
            "k.wsk", "ctas = 16\nwarps = 8\nfor i < 256\n  STG.128 [16 * (thread % 512)], R4\nend\n"
        )
        text = self.open(
            self.report(
                self.run_json(kernel, "--set", "l2.slice_bytes=2", "--set", "l2.interleave=128", gpu="toy")
            )
        )
        busy = re.search(r"limited by the L2 slices' write ports, busy (\d+%)", text)[1]
        self.assertIn(
            f"L2 slices' write ports: {busy} busy", self.ask(f"{section('Memory hierarchy')}.textContent")
        )

    def test_names_stay_text_and_fit(self):
        templates = "_Z4gemmI" + "N7cutlass5ShapeILi128ELi256ELi64EEE" * 12 + "EvPf"
        self.write_list(["x", templates, "_ZN7cutlass13device_kernelI" + "5Shape" * 500 + "EEvv", "x" * 300])
        (self.folder / "kernel-1.traceg").write_text(
            re.sub("(-kernel name = ).*", rf"\1{MARKUP}", CLUSTER.read_text())
        )
        self.open(self.report(self.run_json(self.folder)), width=390)
        self.assertEqual(
            [row[1] for row in self.rows("Kernels")], [MARKUP, "gemm<…>", "device_kernel<...>", "x" * 300]
        )
        self.browser.mouse("mouseMoved", "document.querySelectorAll('td.name span')[2]")
        tip = self.ask(
            "(({left, right, top, bottom}) => [left, right, top, bottom])(tip.getBoundingClientRect())"
        )
        self.assertTrue(0 < tip[0] < tip[1] <= 390 and 0 < tip[2] < tip[3] <= 900, tip)
        self.assertEqual(self.ask("tip.scrollWidth - tip.clientWidth"), 0)

    def test_thousands_of_kernels_sort_by_keyboard_and_a_link_keeps_the_choice(self):
        run = self.run_json(CLUSTER)
        run["kernels"] = [
            {**run["kernels"][0], "launch": i + 1, "time_us": i * 7 % 2000} for i in range(2000)
        ]
        self.open(self.report(run))
        self.assertLess(self.ask("document.querySelectorAll('*').length"), 5000)
        self.ask(f"{section('Kernels')}.querySelectorAll('th button')[2].focus()")
        self.browser.press("Enter")
        first = self.rows("Kernels")[0]
        self.assertEqual(first[2], "1,999")
        self.ask(f"{section('Kernels')}.querySelector('td button').click()")
        self.browser.open(self.browser.address_with("kernel="))
        self.assertEqual(self.rows("Kernels")[0], first)
        self.assertRegex(self.ask("document.querySelector('.launch').innerText"), f"Launch {first[0]}:")

    def test_results_of_the_first_release(self):
        for name in ("run.json", "gemm.json"):
            text = self.open(self.report((SOURCE / "tests/released/0.1.0" / name).read_text()))
            self.assertIn("The busiest unit is", text)
            self.assertNotIn("_Z", text)

    def test_two_runs(self):
        self.write_list(["a", "b", "c"])
        before = self.run_json(self.folder, "--set", "l2.latency=900", "--cache", "cold")
        self.write_list(["b", "new", "c"])
        after = self.run_json(self.folder, "--set", "l2.latency=90")
        after["kernels"][0]["counters"]["fp64_operations"] = 5
        self.assertRegex(self.open(self.report(before, after), width=390), r"second run is \d\.\d\d× as fast")
        self.assertEqual(
            self.rows("What differs"),
            [["cache mode", "cold", "keep", "differs"], ["l2.latency", "900", "90", "−90%"]],
        )
        self.assertIn(["fp64_operations", "0", "5", "up from 0"], self.rows("Counters"))
        self.assertEqual(
            [(row[0], row[3][:4] == "only") for row in self.rows("Kernels")],
            [("1: a", True), ("2 → 1: b", False), ("3: c", False), ("2: new", True)],
        )

    def test_a_sweep_with_failed_points(self):
        grid = (
            "--gpu",
            "orin-nano",
            "--gemm",
            "128x128x64",
            "--vary",
            "k=64,512,256",
            "--vary",
            "l2.ways=0,4,8",
        )
        self.assertIn(
            "Each of the 3 workloads",
            self.open(self.report(self.succeed("sweep", *grid, "--no-cache")), width=390),
        )
        marks = f"[{section('tflops against')}.querySelectorAll('circle').length,"
        marks += f"{section('tflops by')}.querySelectorAll('[data-tip]').length]"
        self.assertEqual(self.ask(marks), [6, 6])

    def test_keys_that_move_together_and_the_best_of_each_workload(self):
        self.open(self.report(TABLE), "#against=sm.count&each=l2.size&hold.workload=large")
        self.assertEqual(
            [row[:2] for row in self.rows("The best point")],
            [
                ["small", "sm.count 4 SMs, dram.channels 16, l2.size 2 MiB"],
                ["large", "sm.count 4 SMs, dram.channels 16, l2.size 1 MiB"],
            ],
        )
        for text in self.saved_texts("time_us against sm.count with dram.channels", "time_us by"):
            for part in ("time (µs)", "sm.count (SMs) / dram.channels", "4 / 16", "2 MiB", "toy, large"):
                self.assertIn(part, text)

    def test_the_pareto_front_of_any_two_columns(self):
        self.open(self.report(TABLE))
        front = "[...document.querySelectorAll('.front circle')]"
        front += ".map((mark) => mark.dataset.tip.split('\\n').slice(1).join())"
        self.assertEqual(
            self.ask(front), ["area_mm2 10,time_us 4", "area_mm2 20,time_us 2", "area_mm2 30,time_us 1"]
        )
        for menu, value in (("pareto.for", "large"), ("pareto.x", "l2.size"), ("best.l2.size", "most")):
            self.ask(
                f"Object.assign(document.getElementsByName({menu!r})[0], {{value: {value!r}}})"
                ".dispatchEvent(new Event('change'))"
            )
        self.browser.open(self.browser.address_with("most"))
        self.assertEqual(self.ask(front), ["l2.size 2 MiB,time_us 200", "l2.size 1 MiB,time_us 100"])


if __name__ == "__main__":
    unittest.main()
