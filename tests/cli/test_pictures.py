"""The files of pages, Perfetto timelines and the issue diagram."""

import collections
import json
import re
import shutil
import unittest

import trace_case
from trace_case import CLUSTER, SAMPLE

GEMM = ("gemm", "--gpu", "b200", "--set", "sm.count=4", "-m", 512, "-n", 512, "-k", 512, "--exact")
RUN = ("run", "--gpu", "h100", SAMPLE)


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

    def test_utilisation_over_time_stays_within_the_time_and_adds_up(self):
        (kernel,) = json.loads(self.succeed(*GEMM, "--json", "--detail"))["kernels"]
        activity = kernel["detail"]["activity"]
        ends = activity.pop("end_cycle")
        self.assertEqual(max(max(values) for values in activity.values()), 1000)
        busy = sum(
            value * (end - start)
            for value, start, end in zip(activity["tensor"], [0, *ends[:-1]], ends, strict=True)
        )
        self.assertAlmostEqual(busy / 1000 / kernel["cycles"], kernel["utilisation"]["tensor"], 2)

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


if __name__ == "__main__":
    unittest.main()
