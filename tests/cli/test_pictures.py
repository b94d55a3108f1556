"""Pages in a real browser, Perfetto timelines and the issue diagram."""

import collections
import html
import json
import os
import re
import shutil
import subprocess
import unittest

import trace_case
from trace_case import CLUSTER, SAMPLE

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
GEMM = ("gemm", "--gpu", "b200", "--set", "sm.count=4", "-m", 512, "-n", 512, "-k", 512, "--exact")
RUN = ("run", "--gpu", "h100", SAMPLE)
MARKUP = "</script><img/src=x/onerror=document.body.remove()>"


class Files(trace_case.TraceCase):
    def test_pictures_leave_the_result_alone(self):
        for command in (RUN, GEMM):
            drawn = self.succeed(*command, "--json", "--html", self.folder / "p.html")
            self.assertEqual(drawn, self.succeed(*command, "--json"))

    def test_the_listing_adds_up(self):
        (kernel,) = json.loads(self.succeed(*RUN, "--json", "--detail"))["kernels"]
        self.assertEqual(
            sum(row["stalls"][0] for row in kernel["detail"]["instructions"]), kernel["warp_instructions"]
        )

    def test_only_the_longest_kernels_keep_their_detail(self):
        shutil.copy(CLUSTER, self.folder / "kernel-1.traceg")
        (self.folder / "kernelslist.g").write_text("kernel-1.traceg\n" * 7)
        kernels = json.loads(self.succeed("run", "--gpu", "h100", self.folder, "--json", "--detail"))[
            "kernels"
        ]
        kernels.sort(key=lambda kernel: -kernel["cycles"])
        self.assertEqual(["detail" in kernel for kernel in kernels], [True] * 4 + [False] * 3)

    def test_perfetto_tracks_never_overlap(self):
        self.succeed(*GEMM, "--timeline", self.folder / "t.json")
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
        self.assertLessEqual({"tensor core 0", "async load 0", "store 0", "warp 0"}, set(names.values()))
        ends = collections.defaultdict(int)
        for event in (event for event in events if event["ph"] == "X"):
            self.assertIn(event["tid"], names)
            self.assertGreaterEqual(round(1000 * event["ts"]), ends[event["tid"]])
            ends[event["tid"]] = round(1000 * (event["ts"] + event["dur"]))

    def test_a_scheduler_issues_once_a_cycle(self):
        issues = collections.Counter()
        for band, text in enumerate(self.succeed(*RUN, "--cycles", 4000).split("sched  warp")[1:]):
            for scheduler, marks in re.findall(r"^ {4}(\d) [ \d]{5}   (.*)$", text, re.M):
                issues.update((band, scheduler, i) for i, mark in enumerate(marks) if mark.isupper())
        self.assertGreater(len(issues), 100)
        self.assertEqual(max(issues.values()), 1)

    def test_refusals(self):
        page, saved = self.folder / "p.html", self.folder / "r.json"
        text = self.succeed(*RUN, "--json")
        for content, message in (
            (text[:-40], r"r.json:\d+: the JSON"),
            (text.replace(",", "", 1), "r.json:3:"),
            ("a,b\n1,2\n", "header"),
            ('{"a": 1}', "expected"),
            ("", "header"),
            ("workload,time_us\n\n" + "," * (2 << 20), "r.json:3: the line is longer than 1 MiB"),
            ("workload;cycles;time_us\na;1.980;1,5\n", "r.json:2: cycles is not a plain number"),
            ('{"a":' * 9999, "not valid"),
        ):
            saved.write_text(content)
            self.refuse(1, message, "report", saved, "-o", page)
        self.assertFalse(page.exists())
        self.refuse(2, "--sm takes", *RUN, "--pipeline", "--sm", 132)
        self.refuse(2, "--cycles takes", *RUN, "--cycles", "9:3")
        self.refuse(2, "nothing but JSON", *RUN, "--pipeline", "--json")
        self.refuse(1, "cannot write", *RUN, "--html", self.folder / "absent/p.html")

    def test_a_table_as_spreadsheets_save_it(self):
        pages = set()
        for text in (
            "workload,time_us\na,1.5\n",
            '\ufeffMy sweep\r\n\r\nWorkload;TIME_US\r\n"a";1,5\r\n;\r\n',
            "workload,time_us,\na,1.5,\nTotal,,\nSaved on Monday\n",
            '{"workload": "a", "time_us": 1.5}',
        ):
            (self.folder / "t").write_bytes(text.encode())
            pages.add(self.succeed("report", self.folder / "t", "-o", "-"))
        self.assertEqual(len(pages), 1)
        (self.folder / "t").write_text("workload,cycles,time_us\na,1980.0,1\n")
        self.assertIn('"cycles": 1980', self.succeed("report", self.folder / "t", "-o", "-"))


@unittest.skipUnless(BROWSER, "chromium is not installed")
class Pages(trace_case.TraceCase):
    def setUp(self):
        super().setUp()
        self.page = self.folder / "p.html"

    def browse(self, expression="document.querySelector('main').innerText"):
        """The value of a JavaScript expression in the drawn page."""
        probe = f"<script>document.body.dataset.answer = JSON.stringify({expression})</script></body>"
        self.page.write_text(self.page.read_text().replace("</body>", probe))
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (
            os.geteuid() == 0
        )
        command = [BROWSER, *flags.split(), f"--user-data-dir={self.folder / 'profile'}", self.page.as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
        drawn = dom[dom.index("<main>") : dom.index("</main>")]
        self.assertNotRegex(drawn, r'id="failure"|NaN|undefined|Infinity|<img')
        return json.loads(html.unescape(re.search(r'<body data-answer="(.*?)">', dom)[1]))

    def save(self, name, *command):
        (self.folder / name).write_text(self.succeed(*command))
        return self.folder / name

    def test_a_gemm(self):
        self.succeed(*GEMM, "--html", self.page)
        self.assertNotRegex(self.page.read_text(), r"(src|href)=|https?://(?!www.w3.org/2000/svg)")
        press = "name => ([...document.querySelectorAll('button')].find(b => b.textContent == name).click(),"
        press += " document.querySelector('canvas').dataset.cycles.split(':').map(Number))"
        text, whole, zoomed = self.browse(f"[document.body.innerText, ...['All', 'Zoom in'].map({press})]")
        for part in (
            "of the peak",
            "Timeline",
            "Roofline",
            "Memory hierarchy",
            "Stall reasons",
            "over time",
            "UTCHMMA",
        ):
            self.assertIn(part, text)
        self.assertAlmostEqual(2 * (zoomed[1] - zoomed[0]), whole[1] - whole[0], delta=3)

    def test_a_saved_run_whose_name_is_markup(self):
        trace = self.folder / "k.traceg"
        trace.write_text(re.sub("(-kernel name = ).*", rf"\1{MARKUP}", CLUSTER.read_text()))
        saved = self.save("r.json", "run", "--gpu", "h100", trace, "--json")
        saved.write_text(json.dumps(json.loads(saved.read_text())))
        self.succeed("report", saved, "-o", self.page)
        self.assertIn(MARKUP, self.browse())

    def test_two_runs(self):
        runs = [
            self.save(f"{size}.json", *RUN, "--json", "--set", f"l2.latency={size}") for size in (900, 90)
        ]
        self.succeed("report", *runs, "-o", self.page)
        self.assertRegex(self.browse(), r"(?s)second run is 1\.\d\d× as fast.*l2.latency\s+900\s+90\s+−90%")

    def test_a_sweep(self):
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
        self.succeed("report", self.save("t.csv", "sweep", *grid, "--no-cache"), "-o", self.page)
        counts = "['polyline', 'circle', 'g > rect'].map(tag => document.querySelectorAll(tag).length)"
        order = "(document.querySelector('th').click(),"
        order += " [...document.querySelectorAll('td:first-child')].map(cell => +cell.textContent))"
        self.assertEqual(self.browse(f"[{counts}, {order}]"), [[2, 6, 6], [512] * 3 + [256] * 3 + [64] * 3])


if __name__ == "__main__":
    unittest.main()
